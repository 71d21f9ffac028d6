import {
  alertKinds,
  count,
  duration,
  flag,
  ipAddress,
  type Kind,
  oneOf,
  origins,
  path,
  program,
  text,
  token,
  webAddress,
} from "./kinds.ts";

export interface Setting {
  /** Its name in the settings file. */
  readonly key: string;
  /** Unless it is declared, this is the key in capitals, behind `BESTIR_`. */
  readonly variable: string;
  readonly kind: Kind<unknown>;
  /** Spelt as in a variable. With none, the setting's value is null until somebody sets it. */
  readonly default: string | null;
  readonly about: string;
  /** A secret's value is never printed, in an error either. */
  readonly secret?: true;
}

type Declaration = Partial<Setting> & Pick<Setting, "key" | "kind" | "about">;

/**
 * Every setting. To add one, add an entry here and run `npm run docs`: `readSettings`, the
 * file, its validation and `bestir config` all follow. The kinds are in `kinds.ts`.
 */
const DECLARED = {
  agent: {
    key: "agent",
    kind: text,
    default: "claude",
    about: "The agent or profile of a session that names none",
  },
  parkAfterMs: {
    key: "park_after",
    kind: duration,
    default: "15m",
    about: "How long an idle session keeps its process",
  },
  idleLimitMs: {
    key: "idle_limit",
    kind: duration,
    default: "2d",
    about: "How long a new session's item may stay open with nothing to do or to wait for",
  },
  blockedGraceMs: {
    key: "blocked_grace",
    kind: duration,
    default: "3d",
    about: "How long a new session may stay blocked",
  },
  permissionTimeoutMs: {
    key: "permission_timeout",
    kind: duration,
    about:
      "How long a new session's permission request waits before it is denied. Unset, it is not",
  },
  lifetimeMs: {
    key: "max_lifetime",
    kind: duration,
    default: "30d",
    about: "How long a new session's work may take",
  },
  nudgesMax: {
    key: "max_nudges",
    kind: count(),
    default: "10",
    about: "How often in a row a new session may be nudged",
  },
  revivalsMax: {
    key: "max_revivals",
    kind: count(),
    default: "5",
    about: "How often a new session is resumed after dying in mid-turn",
  },
  revivalBackoffMs: {
    key: "revival_backoff",
    kind: duration,
    default: "1s",
    about: "The least time between the first two revivals; it doubles with each after",
  },
  apiRetryMs: {
    key: "api_retry",
    kind: duration,
    default: "30s",
    about: "The first delay before retrying after an outage of the model's service",
  },
  checkRetries: {
    key: "check_retries",
    kind: count(),
    default: "3",
    about: "How often a failed check goes back to a new session",
  },
  checkTimeoutMs: {
    key: "check_timeout",
    kind: duration,
    default: "10m",
    about: "How long one check may run",
  },
  workingMax: {
    key: "max_working",
    kind: count(1),
    about:
      "How many sessions may be at work on this host before new work waits in line. Unset, any number",
  },
  tokenPollMs: {
    key: "token_poll",
    kind: duration,
    default: "5s",
    about: "How often the tokens of a tree with --max-tokens or --max-cost are read",
  },
  gateDelayMs: {
    key: "gate_delay",
    kind: duration,
    default: "2s",
    about: "How long after an agent stops with nothing to wait for it is asked for a report",
  },
  stallAfterMs: {
    key: "stall_after",
    kind: duration,
    default: "1h",
    about: "How long an agent may be silent in mid-turn",
  },
  waitGraceMs: {
    key: "wait_grace",
    kind: duration,
    default: "3m",
    about: "How long a session may wait for what cannot come before it is blocked",
  },
  backgroundLimitMs: {
    key: "background_limit",
    kind: duration,
    default: "1h",
    about: "How long a session may wait only for its background task before it is blocked",
  },
  dialogLimitMs: {
    key: "dialog_limit",
    kind: duration,
    default: "1h",
    about: "How long an agent may stay at a dialog at launch before it fails",
  },
  patienceMs: {
    key: "patience",
    kind: duration,
    default: "15s",
    about:
      "How long an idle agent may leave a warm turn unrecorded, or a recorded one unanswered, and how long a supervisor that died waits for news before it is revived",
  },
  pullRequestPollMs: {
    key: "pr_poll",
    kind: duration,
    default: "30s",
    about: "How often GitHub is asked about a repository in which something waits",
  },
  stuckAfterMs: {
    key: "stuck_after",
    kind: duration,
    default: "2m",
    about: "How long one piece of a service's work may hang or keep failing before it is stuck",
  },
  // It must outlast a cluster's leader election.
  leaseMs: {
    key: "lease",
    kind: duration,
    default: "30s",
    about: "How long a runner's claim on a session lasts. That of a dead runner passes on at once",
  },
  claudeWake: {
    key: "claude_wake",
    kind: oneOf("rewake", "hold"),
    default: "rewake",
    about: "How a wake goes into an idle Claude Code",
  },
  natsServerBin: {
    key: "nats_server_bin",
    variable: "NATS_SERVER_BIN",
    kind: program,
    about: "The program to run as the embedded server",
  },
  natsReleasesUrl: {
    key: "nats_releases_url",
    kind: text,
    about: "A mirror of NATS's releases on GitHub: the folder that holds v2.15.1/SHA256SUMS",
    secret: true,
  },
  cache: {
    key: "cache",
    kind: path,
    about: "Where a fetched server is kept. Unset, bestir in $XDG_CACHE_HOME or ~/.cache",
  },
  logLevel: {
    key: "log_level",
    kind: oneOf("trace", "debug", "info", "warn", "error", "fatal"),
    default: "info",
    about: "How much the services log",
  },
  autostart: {
    key: "autostart",
    kind: flag,
    default: "true",
    about: "Whether a command that creates something starts what is not running",
  },
  restart: {
    key: "restart",
    kind: flag,
    default: "true",
    about: "Whether a process of the stack that dies or hangs is restarted",
  },
  hungAfterMs: {
    key: "hung_after",
    kind: duration,
    default: "10s",
    about: "How long a process of the stack may give no answer before it is restarted",
  },
  retentionMs: {
    key: "retention",
    kind: duration,
    default: "30d",
    about: "How long a closed tree is kept after its last entry",
  },
  archiveAbove: {
    key: "archive_above",
    kind: count(),
    default: "10000",
    about: "How many entries of closed trees stay in memory before the oldest trees are archived",
  },
  archiveAfterMs: {
    key: "archive_after",
    kind: duration,
    default: "1m",
    about: "The least time from a tree's last entry to its archiving",
  },
  gatewayAddress: {
    key: "gateway_address",
    kind: ipAddress,
    default: "127.0.0.1",
    about: "The address that the gateway listens on",
  },
  gatewayPort: {
    key: "gateway_port",
    kind: count(1, 65_535),
    about: "The gateway's port. Unset, it picks a free one and keeps it",
  },
  gatewayToken: {
    key: "gateway_token",
    kind: token,
    about: "The gateway's token. Unset, it makes one and keeps it",
    secret: true,
  },
  gatewayOrigins: {
    key: "gateway_origins",
    kind: origins,
    about: "Other URLs by which the gateway is reached, such as a proxy's",
  },
  gitHubWebhookSecret: {
    key: "github_webhook_secret",
    kind: text,
    about: "The secret that GitHub signs its deliveries with. Unset, the webhook is off",
    secret: true,
  },
  alertDesktop: {
    key: "alert_desktop",
    kind: flag,
    default: "false",
    about: "Whether alerts are shown as desktop notifications",
  },
  alertWebhook: {
    key: "alert_webhook",
    kind: webAddress,
    about: "A URL that alerts are posted to",
    secret: true,
  },
  alertFormat: {
    key: "alert_format",
    kind: oneOf("json", "slack", "ntfy"),
    about: "The form that the webhook takes. Unset, it is told from the URL",
  },
  alertCommand: {
    key: "alert_command",
    kind: text,
    about: "A shell command that is run for each alert",
  },
  alertOn: {
    key: "alert_on",
    kind: alertKinds,
    about: "The kinds of alert to send. Unset, all are",
  },
  alertDigest: {
    key: "alert_digest",
    kind: flag,
    default: "false",
    about: "Whether the alert for the end of a plan carries the digest",
  },
  monitorPort: {
    key: "monitor_port",
    kind: count(1, 65_534),
    about: "Where a process serves /healthz and /metrics. pty-host takes the port after it",
  },
  monitorAddress: {
    key: "monitor_address",
    kind: ipAddress,
    default: "127.0.0.1",
    about: "The address for monitor_port",
  },
  natsUrl: {
    key: "nats_url",
    kind: text,
    about:
      "An outside server, as nats://HOST:PORT or tls://HOST:PORT with any TOKEN@ or USER:PASSWORD@, or several with commas",
    secret: true,
  },
  natsToken: {
    key: "nats_token",
    kind: text,
    about: "The outside server's token",
    secret: true,
  },
  natsCreds: {
    key: "nats_creds",
    kind: path,
    about: "A NATS credentials file, or a file with an NKey seed",
  },
  natsCa: {
    key: "nats_ca",
    kind: path,
    about: "The PEM certificate that the outside server's is checked against. It turns TLS on",
  },
  natsCert: {
    key: "nats_cert",
    kind: path,
    about: "A PEM client certificate",
  },
  natsKey: {
    key: "nats_key",
    kind: path,
    about: "The PEM key of the client certificate",
  },
  replicas: {
    key: "replicas",
    kind: count(1, 5),
    default: "1",
    about: "How many of a cluster's servers keep each store",
  },
} as const satisfies Record<string, Declaration>;

export type SettingName = keyof typeof DECLARED;

export const SETTINGS = Object.fromEntries(
  Object.entries<Declaration>(DECLARED).map(([name, declared]) => [
    name,
    { variable: `BESTIR_${declared.key.toUpperCase()}`, default: null, ...declared },
  ]),
) as Readonly<Record<SettingName, Setting>>;

type ValueOf<One extends Declaration> =
  NonNullable<ReturnType<One["kind"]["read"]>> | (One extends { default: string } ? never : null);

/** The value of each setting. */
export type Settings = { readonly [Name in SettingName]: ValueOf<(typeof DECLARED)[Name]> };
