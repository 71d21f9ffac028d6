import {
  type CommandOptions,
  newId,
  type ProgramOptions,
  type ProgramResult,
  runCommand,
  runProgram,
  Spawner,
} from "@bestir/machine";

/** Messages are matched in English, a reader takes no lock against the user, and nobody is there to ask. */
const GIT_UNATTENDED = { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0" };

const spawner = new Spawner();

/** Runs git for its answer. Never rejects. */
export function runGit(
  args: string[],
  { index, ...options }: ProgramOptions & { index?: string },
): Promise<ProgramResult> {
  const env = { ...options.env, ...GIT_UNATTENDED, GIT_INDEX_FILE: index };
  return spawner.run("git", args, { ...options, env });
}

const GH_UNATTENDED = { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", NO_COLOR: "1" };

/** These would change what it prints. */
const GH_DISPLAY_VARIABLES = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];

function unattended(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !GH_DISPLAY_VARIABLES.includes(name));
  return { ...Object.fromEntries(kept), ...GH_UNATTENDED };
}

/** Runs GitHub's CLI so that what it prints can be parsed, whatever the user has set. Never rejects. */
export function runGh(args: string[], options: ProgramOptions): Promise<ProgramResult> {
  return runProgram("gh", args, { ...options, env: unattended(options.env) });
}

/** The same for output of any size, of which only the end is kept. */
export async function tailOfGh(
  args: string[],
  options: Pick<CommandOptions, "env" | "signal" | "timeoutMs" | "outputLengthMax">,
): Promise<{ isWhole: boolean; output: string }> {
  const manner = {
    cwd: "/",
    env: unattended(options.env),
    mark: newId(),
    leftovers: "end",
  } as const;
  const { end, output } = await runCommand("gh", args, { ...options, ...manner });
  return { isWhole: end !== "timed-out" && "code" in end && end.code === 0, output };
}
