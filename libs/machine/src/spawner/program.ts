// Runs programs for the process that started it: see `spawner.ts`. The less it holds, the quicker it is.
import { runProgram } from "../processes/run-program.ts";
import type { Answer, Order } from "./spawner.ts";

const running = new Map<number, AbortController>();

/** If the caller has died, what is under way runs to its end, as it would have without this process. */
function answer(message: Answer): void {
  process.send?.(message, () => {});
}

process.on("message", async ({ id, run }: Order) => {
  if (run === undefined) return running.get(id)?.abort();
  const stop = new AbortController();
  running.set(id, stop);
  const options = { ...run.options, signal: stop.signal };
  const result = await runProgram(run.program, run.args, options, (pid) => answer({ id, pid }));
  running.delete(id);
  answer({ id, result });
});
answer("ready");
