// The end of a session's work: wait, abort, halt and clean.
import { labelOf, oneLine, plainText } from "@bestir/core";
import type { Cleaned, CleanOptions } from "@bestir/git";
import { HaltMode, type SessionDetail } from "@bestir/protocol";
import { Argument, type Command } from "commander";
import { EXIT } from "../exit.ts";
import { command, duration, ID } from "../flags.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { withClient } from "../with-client.ts";
import { costOf, headline } from "./show.ts";

const LINE_LENGTH_MAX = 400;

export function addEndingCommands(program: Command): void {
  command(
    program,
    "wait",
    "block until a session's latest item has an outcome; exit 0 only for done",
  )
    .argument("<id>", ID)
    .option("--timeout <duration>", "give up with exit code 124 after, say, 90s or 20m", duration)
    .action(wait);
  command(program, "abort", "end a session's work and its processes")
    .argument("<id>", ID)
    .option("--cascade", "and those of every session below it")
    .option("--force", "at once, and even if a person is attached")
    .action(abort);
  command(program, "halt", "pause or stop the whole fleet, or let it go on")
    .addArgument(
      new Argument(
        "[mode]",
        "pause holds new sessions; stop holds everything and aborts what runs; leave it out to see the current one",
      ).choices(HaltMode.options),
    )
    .action(halt);
  command(
    program,
    "clean",
    "remove this host's worktrees that are finished, clean, and merged or pushed",
  )
    .argument("[id]", "only this session, whose idle process is ended too")
    .option("--dry-run", "say what would go and what would stay, and remove nothing")
    .option("--ignored", "let files that git ignores go with their worktree")
    .action(clean);
}

async function wait(id: string, flags: OutputFlags & { timeout?: number }): Promise<void> {
  let told = "";
  const onLook = ({ status, summary }: SessionDetail): void => {
    // Waiting for something that needs a person would otherwise look like waiting for work.
    const holdUp = status === "blocked" ? `Blocked: ${summary}` : "";
    if (holdUp !== "" && holdUp !== told) tell(holdUp);
    told = holdUp;
  };
  const session = await withClient(async (client) => {
    const ended = await client.wait(id, { timeoutMs: flags.timeout, onLook });
    return flags.json && ended.outcome !== null
      ? { ...ended, ...(await costOf(client, ended)) }
      : ended;
  });
  const { outcome, warning } = session;
  if (warning !== null) tell(oneLine(warning, LINE_LENGTH_MAX));
  print(flags, session, () =>
    outcome === null
      ? unfinished(session)
      : [headline(session), plainText(outcome.text)].join("\n").trimEnd(),
  );
  if (outcome === null) process.exitCode = EXIT.timeout;
  else if (outcome.kind !== "done") process.exitCode = EXIT.refused;
}

function unfinished({ name, id, status, summary }: SessionDetail): string {
  return status === "unknown"
    ? `The status of ${labelOf(name, id)} is unknown. See \`bestir status\`. ${summary}`.trimEnd()
    : `${labelOf(name, id)} is still ${status}.`;
}

async function abort(
  id: string,
  flags: OutputFlags & { cascade?: boolean; force?: boolean },
): Promise<void> {
  const sessions = await withClient((client) => client.abort(id, flags));
  print(flags, { sessions }, () =>
    sessions.length === 0 ? "It had ended already." : sessions.map(describeAbort).join("\n"),
  );
}

function describeAbort({ name, id, status, hasProcesses, host, land }: SessionDetail): string {
  const label = labelOf(name, id);
  if (status === "waiting" && land !== null) {
    return `${label} was landing, and ends once ${host}'s runner says whether that happened. Add --force to end it now.`;
  }
  const work = status === "aborted" ? `Aborted ${label}.` : `${label} stays ${status}.`;
  if (hasProcesses) return `${work} Its process will end when ${host}'s runner is back.`;
  return status === "aborted" ? work : `${work} Its process has been ended.`;
}

const MEANING: Record<HaltMode, string> = {
  off: "The fleet is not halted.",
  pause: "The fleet is paused: new sessions wait, and follow-ups and wakes still flow.",
  stop: "The fleet is stopped: nothing goes in until `bestir halt off`.",
};

async function halt(mode: HaltMode | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.halt(mode)), (now) => {
    const aborted = now.aborted.length === 0 ? "" : ` Sessions aborted: ${now.aborted.length}.`;
    return MEANING[now.mode] + aborted;
  });
}

async function clean(target: string | undefined, flags: OutputFlags & CleanOptions): Promise<void> {
  const { dryRun = false, ignored } = flags;
  const worktrees = await withClient((client) => client.clean({ target, dryRun, ignored }));
  print(flags, { dryRun, worktrees }, () =>
    worktrees.length === 0
      ? target === undefined
        ? "Bestir has no worktrees on this host."
        : `It has no worktree${dryRun ? "" : ", and no process now"}.`
      : worktrees.flatMap((worktree) => describeCleaned(worktree, dryRun)).join("\n"),
  );
}

function describeCleaned(
  { session, name, path, branch, removed, reasons }: Cleaned,
  dryRun: boolean,
): string[] {
  const label = name === null ? session : labelOf(name, session);
  const line = (text: string): string => oneLine(text, LINE_LENGTH_MAX);
  if (removed) {
    return [
      line(
        `${dryRun ? "Would remove" : "Removed"} the worktree of ${label}. The branch ${branch} stays.`,
      ),
    ];
  }
  const heading = `${dryRun ? "Would keep" : "Kept"} ${path ?? "the worktree"} of ${label}:`;
  return [line(heading), ...reasons.map((reason) => `  ${line(reason)}`)];
}
