// To start a program on Linux, Node copies the map of its whole memory, and does nothing else
// meanwhile. In the services that takes longer than most git commands do, and a landing runs dozens.
// So while they come thick and fast, a small process starts them.
import { type ChildProcess, fork } from "node:child_process";
import { programPath } from "../installation.ts";
import { endProcesses, identify } from "../processes/processes.ts";
import { type ProgramOptions, type ProgramResult, runProgram } from "../processes/run-program.ts";

/** With fewer runs than this in a period, the spawner is not worth its start and its memory. */
const BUSY_RUNS = 20;
const PERIOD_MS = 5_000;
/** A spawner that has not answered this long after a program's own limit has hung. */
const ANSWER_GRACE_MS = 10_000;

/** Without `run`, it stops the program that has this id. */
export interface Order {
  readonly id: number;
  readonly run?: { program: string; args: string[]; options: Omit<ProgramOptions, "signal"> };
}
/** A program's pid when it has started, and its result when it has ended. */
export type Answer = "ready" | { id: number; pid: number } | { id: number; result: ProgramResult };

interface Run {
  /** Null if the spawner has died. */
  readonly settle: (result: ProgramResult | null) => void;
  pid?: number;
}

export class Spawner {
  readonly #waiting = new Map<number, Run>();
  #child: ChildProcess | null = null;
  #isReady = false;
  #lastId = 0;
  #runsInPeriod = 0;
  #period: NodeJS.Timeout | null = null;

  /** As `runProgram`. */
  async run(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
    this.#period ??= setTimeout(() => this.#endPeriod(), PERIOD_MS).unref();
    if (++this.#runsInPeriod === BUSY_RUNS) this.#child ??= this.#start();
    const [child, { signal, ...rest }] = [this.#child, options];
    if (!child || !this.#isReady || signal?.aborted) return runProgram(program, args, options);

    const id = ++this.#lastId;
    const send = (order: Order): void => void child.send(order, () => {});
    const stop = (): void => send({ id });
    const deadline = performance.now() + options.timeoutMs;
    // In two steps, since it may be this process that stood still. It also keeps this process alive.
    let hung: NodeJS.Timeout = setTimeout(() => {
      hung = setTimeout(() => child.kill("SIGKILL"), ANSWER_GRACE_MS);
    }, options.timeoutMs);
    signal?.addEventListener("abort", stop);
    send({ id, run: { program, args, options: rest } });
    const result = await new Promise<ProgramResult | null>((settle) =>
      this.#waiting.set(id, { settle }),
    );
    const pid = this.#waiting.get(id)?.pid;
    this.#waiting.delete(id);
    signal?.removeEventListener("abort", stop);
    clearTimeout(hung);
    if (result !== null) return result;
    // The caller must not go on beside it. One that may be stopped is, and any other has its time.
    if (pid !== undefined) await outlast(pid, signal ? 0 : deadline - performance.now());
    return { kind: "failed", message: `the process that ran ${program} has died` };
  }

  /** One that cannot start, as in the middle of an upgrade, is never ready and so is given nothing. */
  #start(): ChildProcess | null {
    let child: ChildProcess;
    try {
      child = fork(programPath("runner", "spawner"), {
        env: {},
        execArgv: ["--max-semi-space-size=1", "--v8-pool-size=1"],
        stdio: ["ignore", "ignore", "ignore", "ipc"],
      });
    } catch {
      return null;
    }
    const forget = (): void => {
      if (this.#child !== child) return;
      [this.#child, this.#isReady] = [null, false];
      for (const { settle } of this.#waiting.values()) settle(null);
    };
    // Its last messages come before this.
    child.on("error", forget).on("disconnect", forget);
    child.on("message", (answer: Answer) => {
      const run = answer === "ready" ? undefined : this.#waiting.get(answer.id);
      if (answer === "ready") this.#isReady = this.#child === child;
      else if ("result" in answer) run?.settle(answer.result);
      else if (run !== undefined) run.pid = answer.pid;
    });
    child.unref();
    child.channel?.unref();
    return child;
  }

  #endPeriod(): void {
    if (this.#runsInPeriod < BUSY_RUNS && this.#waiting.size === 0) {
      this.#child?.kill("SIGKILL");
      [this.#child, this.#isReady] = [null, false];
    }
    this.#runsInPeriod = 0;
    this.#period = this.#child && setTimeout(() => this.#endPeriod(), PERIOD_MS).unref();
  }
}

/** Waits for a program that has lost its parent, and kills it if it takes longer than this. */
async function outlast(pid: number, waitMs: number): Promise<void> {
  const orphan = await identify(pid).catch(() => null);
  if (orphan !== null) await endProcesses([orphan], waitMs, []).catch(() => {});
}
