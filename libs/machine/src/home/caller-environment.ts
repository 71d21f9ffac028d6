// Carries callers' environments to this host's runner. They hold keys, so each is a private file,
// and a request names only its id. An id starts with `session-`, `plan-`, `schedule-` or `terminal-`.
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import { ifPresent, listFolder, readJson, writeJson } from "../files/files.ts";
import { type Environment, withoutNestingMarkers } from "../processes/environment.ts";
import type { Home } from "./home.ts";
import { SessionFiles } from "./session-files.ts";

/** Git sets these for a hook. They would tie whatever that hook starts to the hook's repository. */
const GIT_HOOK_VARIABLES = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX)$/;

const CallerEnvironment = z.object({
  v: z.literal(FORMAT_VERSION),
  inherited: z.record(z.string(), z.string()),
  /** Given with `--env`. These outrank a profile's too. */
  added: z.record(z.string(), z.string()),
});
export type CallerEnvironment = Omit<z.infer<typeof CallerEnvironment>, "v">;

const pathOf = (home: Home, id: string = ""): string => join(home.root, "environments", id);

export function saveCaller(home: Home, id: string, environment: CallerEnvironment): Promise<void> {
  return writeJson(pathOf(home, id), { v: FORMAT_VERSION, ...environment });
}

/** Null if there is none, as when the caller is on another host. */
export async function readCaller(home: Home, id?: string): Promise<CallerEnvironment | null> {
  return id === undefined ? null : readJson(pathOf(home, id), CallerEnvironment);
}

export async function removeCaller(home: Home, id: string | undefined): Promise<void> {
  if (id !== undefined) await rm(pathOf(home, id), { force: true });
}

export async function callersSavedBefore(home: Home, time: number): Promise<string[]> {
  const ids: string[] = [];
  for (const id of await listFolder(pathOf(home))) {
    const stats = await ifPresent(stat(pathOf(home, id)));
    if (stats?.isFile() && stats.mtimeMs < time) ids.push(id);
  }
  return ids;
}

/**
 * What a process passes on to the work that it starts. Inside a session, that is what the session
 * was launched with, less its profile's variables. An agent changes the environment of its commands
 * to suit itself and its sandbox, so only a shell script's own changes are passed on as well.
 */
export async function inheritedFrom(
  home: Home,
  caller: string | null,
  env: NodeJS.ProcessEnv,
): Promise<Environment> {
  const isHosted = caller !== null && Boolean(env.BESTIR_CREDENTIAL);
  const saved = isHosted ? await new SessionFiles(home, caller).savedEnvironment() : null;
  const changed = Object.entries(withoutNestingMarkers(env)).filter(
    ([name, value]) =>
      !GIT_HOOK_VARIABLES.test(name) &&
      (saved === null || (saved.isScript && value !== saved.variables[name])),
  );
  const launched = saved?.profile?.hostVariables ?? saved?.variables ?? {};
  return { ...withoutNestingMarkers(launched), ...Object.fromEntries(changed) };
}
