import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { endProcessTree } from "./process-tree.ts";
import { identify } from "./processes.ts";

/** A process that is left running may hold the output open for ever. */
const OUTPUT_WAIT_MS = 1_000;
/** Its name stays, so that the checks which an earlier version left running are found. */
const MARK_VARIABLE = "BESTIR_CHECK";

export interface CommandOptions {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly outputLengthMax: number;
  /** What becomes of the processes that it leaves in the background when it exits. */
  readonly leftovers: "end" | "keep";
  /** Marks its processes, so that those of a caller that died are ended before it runs again. */
  readonly mark: string;
}

export interface CommandResult {
  /** A command that is stopped by its signal counts as timed out. */
  readonly end: { code: number } | { signal: string } | "timed-out";
  /** The end of what it printed, on either stream. */
  readonly output: string;
}

/** Ends all that is left of the commands that were run with these marks. */
export function endCommands(...marks: string[]): Promise<void> {
  return endProcessTree(
    marks.map((mark) => `${MARK_VARIABLE}=${mark}`),
    null,
    true,
  );
}

/**
 * Runs a program of the user's, such as a check or a hook, which may print without end, hang, or
 * leave processes behind. Throws only if it cannot be started or ended.
 */
export async function runCommand(
  file: string,
  args: readonly string[],
  { cwd, env, timeoutMs, signal, outputLengthMax, leftovers, mark }: CommandOptions,
): Promise<CommandResult> {
  const assignment = `${MARK_VARIABLE}=${mark}`;
  await endCommands(mark);
  const child = spawn(file, args, {
    cwd,
    env: { ...env, [MARK_VARIABLE]: mark },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  // A process that could not be started may have no streams, and its error comes as an event.
  await once(child, "spawn");
  const pid = child.pid as number;
  const streams = [child.stdout, child.stderr] as Socket[];
  let output = "";
  for (const stream of streams) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-outputLengthMax);
    });
  }
  const closed = new Promise((resolve) => child.once("close", resolve));
  const over = new AbortController();
  const patience = AbortSignal.any(signal ? [signal, over.signal] : [over.signal]);
  const wait = (ms: number): Promise<void> =>
    sleep(ms, undefined, { signal: patience }).catch(() => {});
  try {
    await Promise.race([once(child, "exit"), wait(timeoutMs)]);
    const { exitCode: code, signalCode } = child;
    const end =
      code !== null ? { code } : signalCode !== null ? { signal: signalCode } : "timed-out";
    if (end === "timed-out" || leftovers === "end") {
      await endProcessTree(assignment, end === "timed-out" ? await identify(pid) : null, true);
      killGroup(pid);
    }
    await Promise.race([closed, wait(OUTPUT_WAIT_MS)]);
    return { end, output };
  } finally {
    over.abort();
    // A process that is kept would die at its next line of output if nobody read it.
    for (const stream of streams) leftovers === "keep" ? stream.unref() : stream.destroy();
  }
}

/** Finds those that have cleared their environment, or whose environment cannot be read. */
function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // The group is empty already.
  }
}
