import { GATEWAY_SETTINGS } from "./gateway.ts";
import { count, type Declaration, duration, flag, oneOf, path, program, text } from "./kinds.ts";

/**
 * Every setting. To add one, add an entry here and run `npm run docs`: `readSettings`, the
 * file, its validation and `bestir config` all follow. The kinds are in `kinds.ts`.
 */
export const SETTINGS = {
  agent: {
    key: "agent",
    variable: "BESTIR_AGENT",
    kind: text,
    default: "claude",
    about: "The agent or profile of a session that names none",
  },
  parkAfterMs: {
    key: "park_after",
    variable: "BESTIR_PARK_AFTER",
    kind: duration,
    default: "15m",
    about: "How long an idle session keeps its process",
  },
  idleLimitMs: {
    key: "idle_limit",
    variable: "BESTIR_IDLE_LIMIT",
    kind: duration,
    default: "2d",
    about: "How long a new session's item may stay open with nothing to do or to wait for",
  },
  blockedGraceMs: {
    key: "blocked_grace",
    variable: "BESTIR_BLOCKED_GRACE",
    kind: duration,
    default: "3d",
    about: "How long a new session may stay blocked",
  },
  permissionTimeoutMs: {
    key: "permission_timeout",
    variable: "BESTIR_PERMISSION_TIMEOUT",
    kind: duration,
    default: null,
    about:
      "How long a new session's permission request waits before it is denied. Unset, it is not",
  },
  lifetimeMs: {
    key: "max_lifetime",
    variable: "BESTIR_MAX_LIFETIME",
    kind: duration,
    default: "30d",
    about: "How long a new session's work may take",
  },
  nudgesMax: {
    key: "max_nudges",
    variable: "BESTIR_MAX_NUDGES",
    kind: count(),
    default: "10",
    about: "How often in a row a new session may be nudged",
  },
  revivalsMax: {
    key: "max_revivals",
    variable: "BESTIR_MAX_REVIVALS",
    kind: count(),
    default: "5",
    about: "How often a new session is resumed after dying in mid-turn",
  },
  revivalBackoffMs: {
    key: "revival_backoff",
    variable: "BESTIR_REVIVAL_BACKOFF",
    kind: duration,
    default: "1s",
    about: "The least time between the first two revivals; it doubles with each after",
  },
  apiRetryMs: {
    key: "api_retry",
    variable: "BESTIR_API_RETRY",
    kind: duration,
    default: "30s",
    about: "The first delay before retrying after an outage of the model's service",
  },
  checkRetries: {
    key: "check_retries",
    variable: "BESTIR_CHECK_RETRIES",
    kind: count(),
    default: "3",
    about: "How often a failed check goes back to a new session",
  },
  checkTimeoutMs: {
    key: "check_timeout",
    variable: "BESTIR_CHECK_TIMEOUT",
    kind: duration,
    default: "10m",
    about: "How long one check may run",
  },
  workingMax: {
    key: "max_working",
    variable: "BESTIR_MAX_WORKING",
    kind: count(1),
    default: null,
    about:
      "How many sessions may be at work on this host before new work waits in line. Unset, any number",
  },
  tokenPollMs: {
    key: "token_poll",
    variable: "BESTIR_TOKEN_POLL",
    kind: duration,
    default: "5s",
    about: "How often the tokens of a tree with --max-tokens or --max-cost are read",
  },
  gateDelayMs: {
    key: "gate_delay",
    variable: "BESTIR_GATE_DELAY",
    kind: duration,
    default: "2s",
    about: "How long after an agent stops with nothing to wait for it is asked for a report",
  },
  stallAfterMs: {
    key: "stall_after",
    variable: "BESTIR_STALL_AFTER",
    kind: duration,
    default: "1h",
    about: "How long an agent may be silent in mid-turn",
  },
  waitGraceMs: {
    key: "wait_grace",
    variable: "BESTIR_WAIT_GRACE",
    kind: duration,
    default: "3m",
    about: "How long a session may wait for what cannot come before it is blocked",
  },
  backgroundLimitMs: {
    key: "background_limit",
    variable: "BESTIR_BACKGROUND_LIMIT",
    kind: duration,
    default: "1h",
    about: "How long a session may wait only for its background task before it is blocked",
  },
  dialogLimitMs: {
    key: "dialog_limit",
    variable: "BESTIR_DIALOG_LIMIT",
    kind: duration,
    default: "1h",
    about: "How long an agent may stay at a dialog at launch before it fails",
  },
  patienceMs: {
    key: "patience",
    variable: "BESTIR_PATIENCE",
    kind: duration,
    default: "15s",
    about:
      "How long an idle agent may leave a warm turn unrecorded, or a recorded one unanswered, and how long a supervisor that died waits for news before it is revived",
  },
  pullRequestPollMs: {
    key: "pr_poll",
    variable: "BESTIR_PR_POLL",
    kind: duration,
    default: "30s",
    about: "How often GitHub is asked about a repository in which something waits",
  },
  stuckAfterMs: {
    key: "stuck_after",
    variable: "BESTIR_STUCK_AFTER",
    kind: duration,
    default: "2m",
    about: "How long one piece of a service's work may hang or keep failing before it is stuck",
  },
  // It must outlast a cluster's leader election.
  leaseMs: {
    key: "lease",
    variable: "BESTIR_LEASE",
    kind: duration,
    default: "30s",
    about: "How long a runner's claim on a session lasts. That of a dead runner passes on at once",
  },
  claudeWake: {
    key: "claude_wake",
    variable: "BESTIR_CLAUDE_WAKE",
    kind: oneOf("rewake", "hold"),
    default: "rewake",
    about: "How a wake goes into an idle Claude Code",
  },
  natsServerBin: {
    key: "nats_server_bin",
    variable: "NATS_SERVER_BIN",
    kind: program,
    default: null,
    about: "The program to run as the embedded server",
  },
  natsReleasesUrl: {
    key: "nats_releases_url",
    variable: "BESTIR_NATS_RELEASES_URL",
    kind: text,
    default: null,
    about: "A mirror of NATS's releases on GitHub: the folder that holds v2.15.1/SHA256SUMS",
    secret: true,
  },
  cache: {
    key: "cache",
    variable: "BESTIR_CACHE",
    kind: path,
    default: null,
    about: "Where a fetched server is kept. Unset, bestir in $XDG_CACHE_HOME or ~/.cache",
  },
  logLevel: {
    key: "log_level",
    variable: "BESTIR_LOG_LEVEL",
    kind: oneOf("trace", "debug", "info", "warn", "error", "fatal"),
    default: "info",
    about: "How much the services log",
  },
  autostart: {
    key: "autostart",
    variable: "BESTIR_AUTOSTART",
    kind: flag,
    default: "true",
    about: "Whether a command that creates something starts what is not running",
  },
  restart: {
    key: "restart",
    variable: "BESTIR_RESTART",
    kind: flag,
    default: "true",
    about: "Whether a process of the stack that dies or hangs is restarted",
  },
  hungAfterMs: {
    key: "hung_after",
    variable: "BESTIR_HUNG_AFTER",
    kind: duration,
    default: "10s",
    about: "How long a process of the stack may give no answer before it is restarted",
  },
  retentionMs: {
    key: "retention",
    variable: "BESTIR_RETENTION",
    kind: duration,
    default: "30d",
    about: "How long a closed tree is kept after its last entry",
  },
  archiveAbove: {
    key: "archive_above",
    variable: "BESTIR_ARCHIVE_ABOVE",
    kind: count(),
    default: "10000",
    about: "How many entries of closed trees stay in memory before the oldest trees are archived",
  },
  archiveAfterMs: {
    key: "archive_after",
    variable: "BESTIR_ARCHIVE_AFTER",
    kind: duration,
    default: "1m",
    about: "The least time from a tree's last entry to its archiving",
  },
  ...GATEWAY_SETTINGS,
  natsUrl: {
    key: "nats_url",
    variable: "BESTIR_NATS_URL",
    kind: text,
    default: null,
    about:
      "An outside server, as nats://HOST:PORT or tls://HOST:PORT with any TOKEN@ or USER:PASSWORD@, or several with commas",
    secret: true,
  },
  natsToken: {
    key: "nats_token",
    variable: "BESTIR_NATS_TOKEN",
    kind: text,
    default: null,
    about: "The outside server's token",
    secret: true,
  },
  natsCreds: {
    key: "nats_creds",
    variable: "BESTIR_NATS_CREDS",
    kind: path,
    default: null,
    about: "A NATS credentials file, or a file with an NKey seed",
  },
  natsCa: {
    key: "nats_ca",
    variable: "BESTIR_NATS_CA",
    kind: path,
    default: null,
    about: "The PEM certificate that the outside server's is checked against. It turns TLS on",
  },
  natsCert: {
    key: "nats_cert",
    variable: "BESTIR_NATS_CERT",
    kind: path,
    default: null,
    about: "A PEM client certificate",
  },
  natsKey: {
    key: "nats_key",
    variable: "BESTIR_NATS_KEY",
    kind: path,
    default: null,
    about: "The PEM key of the client certificate",
  },
  replicas: {
    key: "replicas",
    variable: "BESTIR_REPLICAS",
    kind: count(1, 5),
    default: "1",
    about: "How many of a cluster's servers keep each store",
  },
} as const satisfies Record<string, Declaration>;

export type SettingName = keyof typeof SETTINGS;

type ValueOf<Setting extends Declaration> =
  | NonNullable<ReturnType<Setting["kind"]["read"]>>
  | (null extends Setting["default"] ? null : never);

/** The value of each setting. */
export type Settings = { readonly [Name in SettingName]: ValueOf<(typeof SETTINGS)[Name]> };
