// The demo's last step: two tasks that change the same line, in a throwaway repository.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { quoteWord } from "@bestir/core";
import { Git } from "@bestir/git";
import { untilOpen } from "./plot.ts";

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
