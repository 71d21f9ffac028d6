import type { FSWatcher } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { watchNames } from "@bestir/machine";
import pLimit from "p-limit";
import { type GitLook, type GitReading, readGit } from "./read-git.ts";
import { type Listener, type Stop, type Subscribe, shareWatches } from "./shared-watch.ts";

/** File events can be lost. A poll only looks at file times, and runs git when they have moved. */
const GIT_POLL_MS = 3000;
/** Counted from the first event, so a stream of events cannot put the look off. */
const GIT_SETTLE_MS = 50;
/** Starting git stalls this process for some milliseconds, so the news of a move goes out first. */
const GIT_FIRST_LOOK_MS = 10;
const GIT_RETRY_MS = 10_000;
/** The rest wait their turn, at most one for each folder. */
const GIT_READS_AT_ONCE_MAX = 4;

const WATCHED_NAMES = new Set([".git", "HEAD", "config"]);

export type GitSensorOptions = { env?: NodeJS.ProcessEnv; pollMs?: number };

/** Make one for the whole producer, so that terminals in one folder share a watch. */
export function createGitSensor(options: GitSensorOptions = {}): Subscribe<string, GitReading> {
  const { env = process.env, pollMs = GIT_POLL_MS } = options;
  const inTurn = pLimit(GIT_READS_AT_ONCE_MAX);
  return shareWatches((folder, publish) =>
    watchFolder(folder, pollMs, () => inTurn(readGit, folder, env), publish),
  );
}

function watchFolder(
  folder: string,
  pollMs: number,
  read: () => Promise<GitLook>,
  publish: Listener<GitReading>,
): Stop {
  let last: (GitLook & { stamp: string; at: number }) | undefined;
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let [looking, nudged, stopped] = [false, false, false];

  function lookIn(delayMs: number): void {
    clearTimeout(timer);
    timer = setTimeout(look, delayMs);
  }

  function nudge(): void {
    if (!nudged && !looking) lookIn(GIT_SETTLE_MS);
    nudged = true;
  }

  function hear(name: string | null): void {
    if (name === null || WATCHED_NAMES.has(name)) nudge();
  }

  async function look(): Promise<void> {
    [looking, nudged] = [true, false];
    // Taken before the read, so that a change during the read shows at the next look.
    const stamp = await stampOf(evidenceOf(folder, last));
    const retry = last?.reading.error !== undefined && performance.now() - last.at >= GIT_RETRY_MS;
    if (!stopped && (stamp !== last?.stamp || retry)) {
      last = { ...(await read()), stamp, at: performance.now() };
      if (stopped) return;
      for (const watcher of watchers) watcher.close();
      const folders = new Set(last.folders ? Object.values(last.folders) : [folder]);
      // The poll covers a folder that cannot be watched.
      watchers = [...folders].flatMap((path) => watchNames(path, hear)?.on("error", nudge) ?? []);
      publish(last.reading);
    }
    looking = false;
    if (!stopped) lookIn(nudged ? GIT_SETTLE_MS : pollMs);
  }

  lookIn(GIT_FIRST_LOOK_MS);
  return () => {
    stopped = true;
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}

/** The paths of which one must change before git's answer for this folder can. */
function evidenceOf(folder: string, look: GitLook | undefined): string[] {
  const paths = [folder];
  for (let path = folder; ; path = dirname(path)) {
    // `git init` makes `objects` last, and until then the folder is not a repository.
    paths.push(join(path, ".git"), join(path, ".git", "objects"));
    if (path === dirname(path) || path === look?.reading.git?.repoRoot) break;
  }
  if (!look?.folders) return paths;
  const { own, common } = look.folders;
  return [...paths, join(own, "HEAD"), join(own, "reftable/tables.list"), join(common, "config")];
}

async function stampOf(paths: string[]): Promise<string> {
  const stamps = paths.map((path) =>
    stat(path).then(
      // A folder's times move with every file made in it, which says nothing about git.
      (info) => (info.isDirectory() ? info.ino : `${info.ino}/${info.ctimeMs}/${info.size}`),
      (error: NodeJS.ErrnoException) => error.code,
    ),
  );
  return (await Promise.all(stamps)).join();
}
