// What the demo's agents are told to do, and how it is checked that they did.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { quoteWord } from "@bestir/core";
import { Git } from "@bestir/git";
import type { Home } from "@bestir/machine";
import type { SessionView, WakeView } from "@bestir/protocol";
import * as z from "zod";

/** Who must hear from whom. The tally is checked against this. */
const CHILDREN_OF: Readonly<Record<string, readonly string[]>> = {
  release: ["backend", "docs", "changelog"],
  backend: ["unit-tests", "migration"],
};

/** The file whose creation lets that worker finish. */
export function gateOf(folder: string, worker: string): string {
  return join(folder, `${worker}.go`);
}

/** A shell command that ends once that gate is open. */
function untilOpen(folder: string, worker: string): string {
  return `until [ -e ${quoteWord(gateOf(folder, worker))} ]; do sleep 0.05; done`;
}

/** The top supervisor's script. Each worker stays busy until the demo opens its gate. */
export function releaseScript(folder: string): string {
  const work = (worker: string): string => untilOpen(folder, worker);
  return `Ship version 2.0.
dispatch backend
  Build the API.
  dispatch unit-tests exec
    ${work("unit-tests")}; echo "214 tests passed"
  dispatch migration
    Migrate the schema.
    $ ${work("migration")}
    report done Added two columns and an index.
  wait 2
  report done The API is built and tested.
dispatch docs
  Write the upgrade guide.
  $ ${work("docs")}
  report done The upgrade guide is written.
dispatch changelog
  List what changed.
  $ ${work("changelog")}
  report done Twelve entries.
wait 3
report done Version 2.0 is ready.`;
}

export interface Tally {
  readonly expected: number;
  /** Copies of a child's result that stand in the supervisors' transcripts. */
  readonly seen: number;
  readonly lost: number;
  readonly duplicated: number;
  readonly warm: number;
  readonly cold: number;
}

const Row = z.object({ text: z.string().optional() });

/** Counts from the agents' own transcripts. Only whether a wake was warm or cold comes from Bestir. */
export async function tally(
  home: Home,
  sessions: readonly SessionView[],
  wakes: readonly WakeView[],
): Promise<Tally> {
  const copies: number[] = [];
  for (const { name, id, agentSessionId } of sessions) {
    const children = CHILDREN_OF[name] ?? [];
    if (children.length === 0) continue;
    const transcript = await readFile(join(home.session(id), `${agentSessionId}.jsonl`), "utf8");
    const heard = transcript
      .split("\n")
      .filter((line) => line !== "")
      .flatMap((line) => Row.parse(JSON.parse(line)).text?.split("\n") ?? [])
      .filter((line) => line.startsWith("[bestir wake "));
    copies.push(...children.map((child) => heard.filter((l) => l.includes(`"${child}"`)).length));
  }
  const expected = Object.values(CHILDREN_OF).flat().length;
  const seen = copies.reduce((sum, count) => sum + count, 0);
  const arrived = copies.filter((count) => count > 0).length;
  const count = (via: string): number => wakes.filter((wake) => wake.via === via).length;
  const losses = { lost: expected - arrived, duplicated: seen - arrived };
  return { expected, seen, ...losses, warm: count("warm"), cold: count("cold") };
}

// The demo's last step: two tasks that change the same line, in a throwaway repository.

export const FILE = "greeting.txt";
const IDENTITY = ["-c", "user.name=Bestir", "-c", "user.email=bestir@localhost"];

export interface Landed {
  /** The subjects of the commits that landed, oldest first. */
  readonly commits: readonly string[];
  /** Whether the file on the target has what both tasks meant. */
  readonly merged: boolean;
}

/** The rest of Bestir works without git, and so do its trials. */
export function hasGit(env: NodeJS.ProcessEnv): Promise<boolean> {
  return new Git("/", env).text("--version").then(
    () => true,
    () => false,
  );
}

export async function makeRepository(folder: string, env: NodeJS.ProcessEnv): Promise<Git> {
  await mkdir(folder);
  await writeFile(join(folder, FILE), "Hello\n");
  const git = new Git(folder, env);
  await git.text("init", "--quiet", "--initial-branch=main");
  await git.text("add", FILE);
  await git.text(...IDENTITY, "commit", "--quiet", "--message=Start");
  return git;
}

/** Each task stays busy until the demo opens its gate, so both start from the same commit. */
export function backlog(gates: string): string {
  const write = (text: string): string => `echo ${quoteWord(text)} > ${FILE}`;
  return `# greeting
agent: scripted
land: main
check: cmd:grep -q ^Hello ${FILE}

## add-name
Greet somebody.
$ ${write("Hello, world")}; ${untilOpen(gates, "add-name")}
report done Added a name.

## add-cheer
Sound glad.
$ ${write("Hello!")}; ${untilOpen(gates, "add-cheer")}
report done Added a cheer.
wait
$ ${untilOpen(gates, "mend")}; ${write("Hello, world!")}
report done Kept both changes.
`;
}

/** Asks git alone. */
export async function landedIn(git: Git): Promise<Landed> {
  const [, ...commits] = await git.lines("log", "--reverse", "--format=%s", "main");
  return { commits, merged: (await git.text("show", `main:${FILE}`)) === "Hello, world!" };
}
