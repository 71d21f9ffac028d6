import { type RecentLists, TERMINAL_FORMAT_VERSION } from "@bestir/protocol";

/** Past these, the oldest entry is forgotten. */
const RECENT_REPOS_MAX = 20;
export const RECENT_AGENTS_MAX = 20;

export type RecentTouch =
  { kind: "repo"; root: string; name: string } | { kind: "agent"; command: string };

export function emptyRecentLists(): RecentLists {
  return { v: TERMINAL_FORMAT_VERSION, repos: [], agents: [] };
}

/** Gives back `lists` itself when the touches, made on `host` at `at`, are already in it. */
export function touchRecent(
  lists: RecentLists,
  touches: readonly RecentTouch[],
  { host, at }: { host: string; at: number },
): RecentLists {
  let { repos, agents } = lists;
  for (const touch of touches) {
    if (touch.kind === "repo") {
      const { root, name } = touch;
      const old = repos.find((repo) => repo.host === host && repo.root === root);
      repos = promote(repos, old, { host, root, name, at }, RECENT_REPOS_MAX);
    } else {
      const old = agents.find((agent) => agent.command === touch.command);
      agents = promote(agents, old, { command: touch.command, at }, RECENT_AGENTS_MAX);
    }
  }
  return repos === lists.repos && agents === lists.agents ? lists : { ...lists, repos, agents };
}

function promote<Entry extends { at: number }>(
  entries: Entry[],
  old: Entry | undefined,
  fresh: Entry,
  entriesMax: number,
): Entry[] {
  if (old && old.at >= fresh.at) return entries;
  const entry = { ...old, ...fresh };
  const next = [entry, ...entries.filter((other) => other !== old)]
    .sort((a, b) => b.at - a.at)
    .slice(0, entriesMax);
  return next.includes(entry) ? next : entries;
}
