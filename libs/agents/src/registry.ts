import { oneLine, quoteWord, recogniseAgentCommand } from "@bestir/core";
import type { Environment, Home } from "@bestir/machine";
import { NAME_LENGTH_MAX, Refusal, type RestoreTarget } from "@bestir/protocol";
import { acpAdapters } from "./acp/adapter.ts";
import type { Adapter, Detector } from "./adapter.ts";
import { claude } from "./claude/adapter.ts";
import { codex } from "./codex/adapter.ts";
import { exec } from "./exec/adapter.ts";
import { opencode } from "./opencode/adapter.ts";
import { pull } from "./pull/adapter.ts";
import { scripted } from "./scripted/adapter.ts";

export const ADAPTERS: readonly Adapter[] = [
  claude,
  codex,
  opencode,
  ...acpAdapters,
  exec,
  scripted,
  pull,
];

export function findAdapter(kind: string): Adapter | null {
  return ADAPTERS.find((adapter) => adapter.kind === kind) ?? null;
}

export function adapterFor(kind: string): Adapter {
  const adapter = findAdapter(kind);
  if (adapter !== null) return adapter;
  const kinds = ADAPTERS.map((known) => known.kind).join(", ");
  throw new Refusal(`There is no agent "${oneLine(kind, NAME_LENGTH_MAX)}". Use one of: ${kinds}.`);
}

const UNNAMED_DIALOGS = ["dialog", "a start-up question"];

export const DETECTORS: readonly Detector[] = ADAPTERS.flatMap(({ detector }) => detector ?? []);

export function findDetector(kind: string): Detector | null {
  return DETECTORS.find((detector) => detector.cli.kind === kind) ?? null;
}

/** The name of the dialog, of any agent, that a screen ends in. */
export function dialogOn(screen: string): string | null {
  const names = DETECTORS.flatMap((detector) => detector.dialogOn(screen) ?? []);
  // One agent's keys look much like another's, so whichever knows the dialog names it.
  return names.find((name) => !UNNAMED_DIALOGS.includes(name)) ?? names[0] ?? null;
}

/** `env` with what lets each kind of agent be seen, should a person start it in a plain terminal. */
export async function withDetectionVariables(home: Home, env: Environment): Promise<Environment> {
  const variables = await Promise.all(
    DETECTORS.map((detector) => detector.variablesFor?.(home, env)),
  );
  return Object.assign({}, env, ...variables);
}

/** Gets ready for a plain terminal to resume its agent. Gives the target with the flags to use now. */
export async function prepareResume(
  target: RestoreTarget,
  shellEnv: NodeJS.ProcessEnv,
): Promise<RestoreTarget> {
  const command = target.kind === "none" ? null : recogniseAgentCommand(target.command);
  const detector = command && findDetector(command.cli.kind);
  const env = { ...shellEnv, ...(target.kind === "exact" && target.agent.homeVariables) };
  await detector?.beforeResume?.(env);
  if (target.kind !== "exact" || !command || !detector?.resumeFlags) return target;
  // Each is a flag and then, after a space, its values as the shell is to read them.
  const words = command.flags.flatMap((flag) => /^([^ =]+) (.*)$/s.exec(flag)?.slice(1) ?? flag);
  const flags = await detector.resumeFlags(words, env, target.agent.sessionId);
  const quoted = flags.map((word) => (words.includes(word) ? word : quoteWord(word)));
  return { ...target, command: [command.launcher, ...quoted].join(" ") };
}
