import { spawn } from "node:child_process";
import { once } from "node:events";
import { spanOf } from "@bestir/core";
import { endProcessTree, identify } from "@bestir/machine";
import { CHECK_OUTPUT_LENGTH_MAX, type Finding } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { type CheckSetting, found, pending } from "./finding.ts";

/** `EX_TEMPFAIL`, with which a command says that it is too early to tell. */
const NOT_YET_EXIT_CODE = 75;
/** A process that could not be found and ended may hold the output open for ever. */
const OUTPUT_WAIT_MS = 1_000;

/**
 * Runs a shell command, and leaves nothing of it running. `owner` marks its processes, so that those
 * of a runner that died are ended before the command runs again.
 */
export async function commandSucceeds(
  command: string,
  owner: string,
  setting: CheckSetting,
): Promise<Finding> {
  const { cwd, timeoutMs, signal } = setting;
  const mark = `BESTIR_CHECK=${owner}`;
  await endProcessTree(mark, null, true);
  const env = { ...setting.env, BESTIR_CHECK: owner };
  const child = spawn("/bin/sh", ["-c", command], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  // A process that could not be started may have no streams, and its error comes as an event.
  await once(child, "spawn");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-CHECK_OUTPUT_LENGTH_MAX);
    });
  }
  const closed = new Promise((resolve) => child.once("close", resolve));
  const over = new AbortController();
  const patience = AbortSignal.any(signal ? [signal, over.signal] : [over.signal]);
  try {
    await Promise.race([once(child, "exit"), pause(timeoutMs, patience)]);
    const { exitCode, signalCode } = child;
    const running = exitCode === null && signalCode === null;
    await endProcessTree(mark, running && child.pid ? await identify(child.pid) : null, true);
    await Promise.race([closed, pause(OUTPUT_WAIT_MS, patience)]);

    if (running) return found("unknown", `it did not finish within ${spanOf(timeoutMs)}`, output);
    if (exitCode === null) return found("unknown", `it was ended by ${signalCode}`, output);
    if (exitCode === NOT_YET_EXIT_CODE) return pending(`exit code ${exitCode}, not yet`, output);
    return found(exitCode === 0 ? "pass" : "fail", `exit code ${exitCode}`, output);
  } finally {
    over.abort();
    child.stdout.destroy();
    child.stderr.destroy();
  }
}
