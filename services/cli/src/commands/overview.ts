// The whole fleet at a glance: ls and digest.
import {
  describeDigest,
  LISTED_FOR_MS,
  labelOf,
  listOf,
  matchesFilter,
  withoutOldTrees,
} from "@bestir/core";
import { SessionStatus, type SessionView } from "@bestir/protocol";
import { type Command, InvalidArgumentError } from "commander";
import { command, several, sinceOption } from "../flags.ts";
import { fleetTree } from "../output/fleet.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export function addOverviewCommands(program: Command): void {
  command(program, "digest", "sum up what landed, what failed, what needs you, and the cost")
    .addOption(sinceOption("when it begins (default: 24h ago)"))
    .action(digest);
  command(program, "ls", "show the sessions as a tree")
    .option(
      "--all",
      "also trees that ended over a day ago with no unmerged work or dead wake, as --json does",
    )
    .option("--status <statuses>", "only sessions with one of these, like failed,blocked", statuses)
    .addOption(sinceOption("only sessions that were active since then"))
    .option("--unmerged", "only finished work that is merged nowhere")
    .action(ls);
}

function statuses(text: string, earlier: SessionStatus[] = []): SessionStatus[] {
  const { data } = SessionStatus.array().min(1).safeParse(several(text.toLowerCase(), earlier));
  if (data !== undefined) return data;
  throw new InvalidArgumentError(`Use some of: ${SessionStatus.options.join(", ")}.`);
}

async function digest(flags: OutputFlags & { since?: number }): Promise<void> {
  print(flags, await withClient((client) => client.digest({ since: flags.since })), describeDigest);
}

interface ListFlags extends OutputFlags {
  readonly all?: boolean;
  readonly status?: SessionStatus[];
  readonly since?: number;
  readonly unmerged?: boolean;
}

async function ls(flags: ListFlags): Promise<void> {
  const now = Date.now();
  const isFiltered = flags.status !== undefined || flags.since !== undefined || flags.unmerged;
  const hidesOld = !(isFiltered || flags.all || flags.json);
  const since = hidesOld ? now - LISTED_FOR_MS : flags.unmerged ? now : (flags.since ?? 0);
  const { listed, unread } = await withClient(async (client) => {
    const { sessions, oldTrees } = await client.listRecent(since);
    const unmerged = new Set(await client.unmerged({ among: sessions }));
    const listed = sessions.map((session) => ({ ...session, unmerged: unmerged.has(session.id) }));
    return { listed, unread: oldTrees };
  });
  const recent = withoutOldTrees(listed, now);
  const shown = hidesOld ? recent.shown : listed.filter((session) => matchesFilter(session, flags));
  const oldTrees = hidesOld ? recent.oldTrees + unread : 0;
  const leftOut = `Left out: ${oldTrees} finished ${oldTrees === 1 ? "tree" : "trees"} of over a day ago. \`bestir ls --all\` lists everything.`;
  print(flags, shown, (sessions) => {
    if (listed.length + unread === 0) return 'No sessions yet. Start one: bestir run "a task"';
    if (sessions.length === 0) return oldTrees > 0 ? leftOut : "No session matches.";
    return [
      fleetTree(sessions),
      ...sessions.filter(({ deadWakes }) => deadWakes > 0).map(deadWakesLine),
      ...unmergedLine(sessions.filter(({ unmerged }) => unmerged)),
      ...(oldTrees > 0 ? [leftOut] : []),
    ].join("\n");
  });
}

export function unmergedLine(sessions: readonly SessionView[]): string[] {
  const names = listOf(sessions.map(({ name, id }) => labelOf(name, id)));
  return names === ""
    ? []
    : [`Finished, and merged nowhere: ${names}. \`bestir land ID\` lands one.`];
}

function deadWakesLine({ name, id, deadWakes }: SessionView): string {
  const wakes = deadWakes === 1 ? "A wake" : `${deadWakes} wakes`;
  return `${wakes} could not be delivered to ${labelOf(name, id)}. See \`bestir why ${id}\`.`;
}
