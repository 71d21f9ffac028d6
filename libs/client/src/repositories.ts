// This host's repositories: their `.bestir.toml`, which worktrees hold unmerged work, and cleaning up.

import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hasOutcome, labelOf, proposeDefaults } from "@bestir/core";
import {
  type Cleaned,
  cleanWorktrees,
  Git,
  type CleanOptions as GitCleanOptions,
  holdsUnmergedWork,
  type Occupant,
  ownCheckoutOf,
} from "@bestir/git";
import { errorCode, membershipOf, wholePath } from "@bestir/machine";
import {
  Refusal,
  type RepositoryDefaults,
  type SessionDetail,
  type SessionView,
} from "@bestir/protocol";
import { REPOSITORY_FILE, repositoryFileText, trustRepository } from "@bestir/settings";
import pLimit from "p-limit";
import type { Connection } from "./connection.ts";

const GIT_READS_AT_ONCE = 8;

export interface CleanOptions extends GitCleanOptions {
  /** Only this finished session, whose idle process is ended first. */
  readonly target?: string | undefined;
}

/** The ids of those that have finished on this host, with work that is neither merged nor pushed. */
export async function unmergedAmong(
  { home, env }: Connection,
  sessions: readonly SessionView[],
): Promise<string[]> {
  const here = await home.hostName();
  const finished = sessions.filter(
    ({ host, status, worktreeBranch }) =>
      host === here && worktreeBranch !== null && hasOutcome(status),
  );
  const held = await pLimit(GIT_READS_AT_ONCE).map(finished, ({ id }) =>
    holdsUnmergedWork(home, env, id),
  );
  return finished.filter((_, index) => held[index]).map(({ id }) => id);
}

export async function clean(
  connection: Connection,
  { target, ...options }: CleanOptions,
  endProcesses: (id: string) => Promise<unknown>,
): Promise<Cleaned[]> {
  const { home, env } = connection;
  const session = target === undefined ? undefined : await cleanable(connection, target);
  if (session?.hasProcesses && !options.dryRun) await endProcesses(session.id);
  const spared = options.dryRun ? session : undefined;
  return cleanWorktrees(home, env, { ...options, only: session?.id, spared: spared?.pid }, () =>
    occupantsOf(connection, spared?.id),
  );
}

async function cleanable(connection: Connection, target: string): Promise<SessionDetail> {
  const session = await connection.call("show", { target });
  const { name, id, host, status } = session;
  if (session.outcome === null) {
    throw new Refusal(
      `${labelOf(name, id)} is ${status}. Wait for it, or \`bestir abort ${id}\` it.`,
    );
  }
  if (session.worktree !== null && host !== (await connection.home.hostName())) {
    throw new Refusal(`The worktree of ${labelOf(name, id)} is on host ${host}. Run this there.`);
  }
  return session;
}

/** All that the fleet has in this host's folders, with a process or without. */
async function occupantsOf(connection: Connection, except?: string): Promise<Occupant[]> {
  const [here, sessions, terminals, schedules] = await Promise.all([
    connection.home.hostName(),
    connection.call("list", { since: Date.now() }),
    connection.call("terminals", {}),
    // Only the centre may list them.
    membershipOf(connection.home).then((joined) =>
      joined ? [] : connection.call("schedule-list", {}),
    ),
  ]);
  return [
    ...sessions
      .filter(({ id }) => id !== except)
      .filter(({ status, terminal }) => terminal !== null || !hasOutcome(status))
      .map(({ host, id, name, status, cwd }) => ({
        host,
        who: `session ${labelOf(name, id)}, which is ${hasOutcome(status) ? "finished but still running" : status}`,
        folder: cwd,
      })),
    ...terminals
      .filter(({ session, state }) => session === null && state !== "closed")
      .map(({ host, id, snapshot }) => ({ host, who: `terminal ${id}`, folder: snapshot.cwd })),
    ...schedules.flatMap((row) =>
      "cwd" in row ? { host: row.host, who: `schedule ${row.name}`, folder: row.cwd } : [],
    ),
  ].filter(({ host }) => host === here);
}

export interface RepositoryOptions {
  /** A folder in the repository. By default, the current one. */
  readonly cwd?: string | undefined;
}

export async function init(
  connection: Connection,
  options: RepositoryOptions,
): Promise<{ path: string; text: string }> {
  const checkout = await checkoutFor(connection, options, "init");
  const read = (name: string): Promise<string> =>
    readFile(join(checkout, name), "utf8").catch(() => "");
  const text = repositoryFileText(
    proposeDefaults({
      files: await readdir(checkout),
      packageJson: await read("package.json"),
      makefile: await read("Makefile"),
      branch: await new Git(checkout, connection.env).branch(),
    }),
  );
  const path = join(checkout, REPOSITORY_FILE);
  await writeFile(path, text, { flag: "wx" }).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
    throw new Refusal(`${path} is there already. Edit it, then run \`bestir trust\`.`);
  });
  return { path, text };
}

export async function trust(
  connection: Connection,
  options: RepositoryOptions,
): Promise<{ path: string; settings: RepositoryDefaults }> {
  const checkout = await checkoutFor(connection, options, "trust");
  return {
    path: join(checkout, REPOSITORY_FILE),
    settings: await trustRepository(connection.home, checkout),
  };
}

async function checkoutFor(
  connection: Connection,
  { cwd = "." }: RepositoryOptions,
  command: string,
): Promise<string> {
  if ((await connection.caller()) !== null) {
    throw new Refusal(
      `Only a person may ${command} a repository's settings. Ask the user to run this.`,
    );
  }
  const checkout = await ownCheckoutOf(wholePath(cwd), connection.env);
  if (checkout !== null) return checkout;
  throw new Refusal(`${wholePath(cwd)} is in no git repository. Run \`bestir ${command}\` in one.`);
}
