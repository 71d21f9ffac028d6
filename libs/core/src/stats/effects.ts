// Whether a wake achieved anything: what the agent did in the turn that it began.
import type { Command, Redirect, SyntaxNode } from "unbash";
import { nodesIn, wordsOf } from "../sessions/shell-line.ts";

/** One thing that happened in a conversation, as far as it bears on what a wake achieved. */
export type TurnEvent =
  | { is: "heard"; messages: readonly string[] }
  /** The agent called a tool that may have changed something. */
  | { is: "acted" }
  | { is: "ended" }
  /** A person, an error or a crash cut the turn short. */
  | { is: "halted" };

/**
 * For each message, whether the agent changed anything between hearing it and ending its turn.
 * A message is left out if its turn has changed nothing so far but never came to its own end.
 */
export function effectsOf(events: Iterable<TurnEvent>): Map<string, boolean> {
  const changed = new Map<string, boolean>();
  let undecided: string[] = [];
  for (const event of events) {
    if (event.is === "heard") {
      undecided.push(...event.messages.filter((id) => !changed.has(id)));
      continue;
    }
    if (event.is !== "halted") for (const id of undecided) changed.set(id, event.is === "acted");
    undecided = [];
  }
  return changed;
}

/** The commands that change nothing, by their first words. */
const LOOKS: readonly (readonly string[])[] = [
  ..."cat cd date diff du echo find grep head jq ls printf ps pwd rg sleep stat tail test true wc which [".split(
    " ",
  ),
  ...subcommands("git", "blame diff log rev-parse show status"),
  ...subcommands("gh pr", "checks diff list status view"),
  ...subcommands("gh issue", "list view"),
  ...subcommands("gh run", "list view watch"),
  ...subcommands("bestir", "diff digest log ls screen show stats status wait wakes why"),
  // Saying "still waiting" is the very waste that is being measured.
  "bestir report pending",
].map((command) => command.split(" "));

/** The flags with which `find` or `git` does write. */
const WRITING_FLAG = /^(-delete|-exec|-execdir|-ok|-okdir|-fls|-fprint\w*|--output(=.*)?)$/;

function subcommands(program: string, names: string): string[] {
  return names.split(" ").map((name) => `${program} ${name}`);
}

/** Whether a shell command line is known to change nothing. If in doubt, it is taken to change something. */
export function onlyLooks(line: string): boolean {
  return nodesIn(line)?.every(isHarmless) ?? false;
}

function isHarmless(node: SyntaxNode): boolean {
  if (node.type === "Command") return isLook(node);
  return node.type !== "Redirect" || !writesFile(node);
}

function isLook(command: Command): boolean {
  if (command.name === undefined) return true;
  const words = wordsOf(command);
  const isListed = LOOKS.some((look) => look.every((word, index) => word === words[index]));
  return isListed && !words.some((word) => WRITING_FLAG.test(word));
}

function writesFile({ operator, target }: Redirect): boolean {
  if (!operator.includes(">") || target?.value === "/dev/null") return false;
  return operator !== ">&" || !/^(\d+|-)$/.test(target?.value ?? "");
}
