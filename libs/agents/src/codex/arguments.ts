import { resolve } from "node:path";
import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import { CHOOSES_CONVERSATION } from "../launch.ts";

const OWN_SERVER = "a session has an app-server of its own, on this host";

/** Flags that would take a session out of Bestir's reach, each with the reason. */
const REFUSED_FLAGS: ReadonlyMap<string, string> = new Map([
  ...["--last", "--all"].map((flag) => [flag, CHOOSES_CONVERSATION] as const),
  ...["--remote", "--remote-auth-token-env", "--cloud", "--env"].map(
    (flag) => [flag, OWN_SERVER] as const,
  ),
  ["--cd", "give the folder to `bestir run --cwd`"],
  ["--worktree", "give that flag to `bestir run`"],
  ["--profile", "its app-server takes no profile, so give the settings with -c KEY=VALUE"],
]);

const LONG_FORMS: Readonly<Record<string, string>> = {
  "-a": "--ask-for-approval",
  "-C": "--cd",
  "-c": "--config",
  "-m": "--model",
  "-p": "--profile",
  "-s": "--sandbox",
};

/** Flags that set what Codex may do, each with the same as settings for the server. */
const PERMISSION_SWITCHES = new Map<string, readonly string[]>([
  ...["--yolo", "--dangerously-bypass-approvals-and-sandbox"].map(
    (flag) => [flag, ["sandbox_mode=danger-full-access", "approval_policy=never"]] as const,
  ),
  ["--approve-for-me", ["sandbox_mode=workspace-write", "approvals_reviewer=auto_review"]],
]);
const PERMISSION_KEYS: ReadonlyMap<string, string> = new Map([
  ["--sandbox", "sandbox_mode"],
  ["--ask-for-approval", "approval_policy"],
]);
const PERMISSION_SETTING = /^\s*(sandbox_|approval|permissions|default_permissions|network)/;
const MODEL_SETTING = /^\s*model(_reasoning_effort)?\s*=/;
/** The word after any other flag that is passed on is taken for its value. */
const SWITCHES = [
  "--search",
  "--oss",
  "--no-alt-screen",
  "--strict-config",
  "--dangerously-bypass-hook-trust",
];
const SERVER_FLAGS = ["--config", "--enable", "--disable"];

/** The user's arguments, shared out between the two processes that make up Codex. */
export interface OwnArguments {
  readonly server: string[];
  /** For the interface, at a conversation's first launch. */
  readonly first: string[];
  /**
   * For the interface at a resume. It then refuses whatever sets a permission, and a flag for the
   * model would undo a person's later choice. Codex restores both from the conversation.
   */
  readonly later: string[];
  readonly writableFolders: string[];
}

export function readArguments(args: readonly string[], cwd: string): OwnArguments {
  const own: OwnArguments = { server: [], first: [], later: [], writableFolders: [] };
  const words = [...args];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [flag, inline] = split(word);
    const reason = REFUSED_FLAGS.get(flag);
    if (reason !== undefined) throw new Refusal(`Leave out codex's ${flag}: ${reason}.`);
    const value = (): string => {
      const given = inline ?? words.shift();
      if (given === undefined) throw new Refusal(`codex's ${flag} has no value. Give it one.`);
      return given;
    };
    const key = PERMISSION_KEYS.get(flag);
    const settings = PERMISSION_SWITCHES.get(flag);

    // The session's server is never the shared one anyway.
    if (flag === "--no-daemon") continue;
    if (flag === "--add-dir") {
      own.writableFolders.push(resolve(cwd, value()));
    } else if (settings !== undefined) {
      own.first.push(flag);
      own.server.push(...settings.map((setting) => `--config=${setting}`));
    } else if (key !== undefined) {
      const given = value();
      own.first.push(`${flag}=${given}`);
      own.server.push(`--config=${key}=${given}`);
    } else if (SERVER_FLAGS.includes(flag)) {
      const given = value();
      for (const list of [own.server, own.first]) list.push(`${flag}=${given}`);
      if (!PERMISSION_SETTING.test(given) && !MODEL_SETTING.test(given))
        own.later.push(`${flag}=${given}`);
    } else {
      const hasValue =
        inline === undefined && !SWITCHES.includes(flag) && words[0]?.startsWith("-") === false;
      const spelled = [word, ...(hasValue ? words.splice(0, 1) : [])];
      own.first.push(...spelled);
      if (flag !== "--model") own.later.push(...spelled);
    }
  }
  return own;
}

/** A flag in its long form, and the value that is joined to it. */
function split(word: string): [flag: string, inline: string | undefined] {
  const [, long, afterLong] = /^(--[^=]+)(?:=(.*))?$/s.exec(word) ?? [];
  if (long !== undefined) return [long, afterLong];
  const [, short, afterShort] = /^(-\w)=?(.+)?$/s.exec(word) ?? [];
  if (short !== undefined) return [LONG_FORMS[short] ?? short, afterShort];
  throw new Refusal(
    `Leave out codex's "${oneLine(word, NAME_LENGTH_MAX)}": only flags may follow --. The prompt goes to \`bestir run\`, and ${CHOOSES_CONVERSATION}.`,
  );
}

/** The flags less those for the model and permissions, which Codex restores as they last were. */
export function withoutChoices(flags: readonly string[]): string[] {
  const kept: string[] = [];
  const words = [...flags];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [flag, inline] = split(word);
    const value =
      inline === undefined && words[0]?.startsWith("-") === false ? words.shift() : undefined;
    const setting = flag === "--config" ? (inline ?? value ?? "").replace(/^'/, "") : "";
    const isChoice =
      flag === "--model" ||
      PERMISSION_KEYS.has(flag) ||
      PERMISSION_SWITCHES.has(flag) ||
      MODEL_SETTING.test(setting);
    if (!isChoice) kept.push(word, ...(value === undefined ? [] : [value]));
  }
  return kept;
}

/** Codex would refuse such a flag at the session's first resume, when nobody may be there to hear it. */
export function refuseAddedPermissions(actual: readonly string[], given: readonly string[]): void {
  for (const word of actual.filter((each) => /^--?\w/.test(each) && !given.includes(each))) {
    const [flag] = split(word);
    if (!PERMISSION_KEYS.has(flag) && !PERMISSION_SWITCHES.has(flag)) continue;
    throw new Refusal(
      `A wrapper script gives codex ${flag}, with which it cannot be resumed. Give that flag after --, or in a profile's args.`,
    );
  }
}
