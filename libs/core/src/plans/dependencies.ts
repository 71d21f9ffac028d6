// `--after`: what a session waits for before it starts, and what it is told of that work.
import { Refusal, type WorktreeRequest } from "@bestir/protocol";
import { landedOf, targetName, targetOf } from "../landing/gate.ts";
import type { Dependency, Item, Session } from "../ledger/state.ts";
import { hasEnded, latestItem, lineageOf, nameOf } from "../sessions/session.ts";
import { oneLine, quote } from "../text.ts";

/** The reports of all of a session's dependencies share this. */
const REPORTS_LENGTH_MAX = 16_000;
const REPORTS_SHOWN_MAX = 40;

/** The session that now stands for a dependency, and the item by which it was met, if it has been. */
export function standingOf(dependency: Dependency): { session: Session; done: Item | null } {
  let { session, from } = dependency;
  for (;;) {
    // It goes by the log, so a `send` that reopens the session takes nothing back.
    const done = session.items.slice(from).find(({ outcome }) => outcome?.kind === "done");
    if (done !== undefined || session.successor === null) return { session, done: done ?? null };
    [session, from] = [session.successor, 0];
  }
}

/** The sessions that must be done before this one starts. */
export function unmetDependencies(session: Session): Session[] {
  if (session.attempts.length > 0) return [];
  return session.dependencies.map(standingOf).flatMap((one) => (one.done ? [] : one.session));
}

/** Those that hold it and have ended undone, however far up, so that nothing comes until one is mended. */
export function failedDependencies(session: Session): Session[] {
  const upstream = new Set(unmetDependencies(session));
  for (const one of upstream) {
    if (!hasEnded(one)) for (const next of unmetDependencies(one)) upstream.add(next);
  }
  return [...upstream].filter(hasEnded);
}

/** A session is not done before its children, so it cannot come after what waits for its parent. */
export function refuseCircle(after: readonly Session[], above: readonly Session[]): void {
  const waiting = new Set(above.flatMap(lineageOf));
  const reached = new Set(after);
  for (const session of reached) {
    if (hasEnded(session) && !above.includes(session)) continue;
    if (waiting.has(session)) {
      throw new Refusal(
        `It would wait for ${nameOf(session)}, which would wait for it. Leave that --after out.`,
      );
    }
    for (const next of [...unmetDependencies(session), ...session.children]) reached.add(next);
  }
}

/** Commits stay on the host that made them, unless they are pushed. */
export function refuseUnreachable(after: readonly Session[], host: string): void {
  const away = after.find(
    (one) => one.host !== host && one.spec.worktree && !targetOf(latestItem(one))?.remote,
  );
  if (away === undefined) return;
  throw new Refusal(
    `The work of ${nameOf(away)} stays on host ${away.host}. Run this there too, or land that work on a remote branch.`,
  );
}

/**
 * The worktree that a session in `cwd` needs, to start with the work of these. The user's own
 * checkout has neither what is still in a worktree nor what has landed on a remote.
 */
export function worktreeAfter(
  after: readonly Session[],
  { host, cwd }: { host: string; cwd: string },
): WorktreeRequest | undefined {
  const authors = after.flatMap((one) => {
    const { worktree } = one.spec;
    return worktree ? { ...worktree, host: one.host, target: targetOf(latestItem(one)) } : [];
  });
  const isHere = (one: (typeof authors)[number]): boolean =>
    one.host === host && `${cwd}/`.startsWith(`${one.source}/`);
  const remote = authors.find((one) => one.target?.remote && isHere(one))?.target;
  if (remote) return { base: targetName(remote) };
  return authors.some(({ target }) => target === null) ? {} : undefined;
}

/** For the first prompt: what the sessions before it reported. */
export function dependencyReports(session: Session): string[] {
  const met = session.dependencies.map(standingOf).filter(({ done }) => done !== null);
  const shown = met.slice(0, REPORTS_SHOWN_MAX);
  const parts = shown.map(({ session: earlier, done }) => {
    const landed = landedOf(earlier, done ?? latestItem(earlier));
    const where = landed === null ? "" : `, which landed as ${oneLine(landed, 64).slice(0, 10)}`;
    const text = done?.outcome?.text ?? "";
    const words =
      text === "" ? "" : `\n${quote(text, Math.floor(REPORTS_LENGTH_MAX / shown.length))}`;
    return `This task comes after ${nameOf(earlier)}${where}. It is done.${words}`;
  });
  const more = met.length - shown.length;
  return more > 0 ? [...parts, `It comes after ${more} more. \`bestir ls\` lists them.`] : parts;
}
