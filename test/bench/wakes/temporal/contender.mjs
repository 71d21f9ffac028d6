// A wake in Temporal: from a signal to a running workflow until its activity starts on the worker.
// This is Temporal's development server on a SQLite file, and not a production cluster.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import { perSecond, range, rest, until } from "../measure.mjs";

const PROGRAM = process.env.TEMPORAL_BIN || "temporal";
/** Without it, the server's own rate limit on polling makes a wake about four times slower. */
const TUNING = "history.transferProcessorMaxPollRPS=10000";
const WORKFLOWS = 16;
const BURST_WAKES_EACH = 10;
/** An activity's result is stored after it has started, which must not run into the next wake. */
const SETTLE_MS = 30;

export function whyNoTemporal() {
  if (spawnSync(PROGRAM, ["--version"]).status !== 0) {
    return "put its `temporal` command on the PATH, or name it in TEMPORAL_BIN.";
  }
  return fs.existsSync(join(import.meta.dirname, "node_modules"))
    ? null
    : "run `npm ci --prefix test/bench/wakes/temporal` to install its SDK.";
}

async function startServer(defer) {
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-bench-"));
  defer(() => fs.rmSync(folder, { recursive: true, force: true }));
  const port = await getPort();
  const flags = ["--headless", "--ip=127.0.0.1", `--port=${port}`, "--db-filename=temporal.db"];
  const server = spawn(
    PROGRAM,
    ["server", "start-dev", ...flags, `--dynamic-config-value=${TUNING}`],
    {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder },
      stdio: "ignore",
      // Ctrl-C is not to reach it before its worker has left.
      detached: true,
    },
  );
  const exited = once(server, "exit");
  defer(() => server.kill("SIGKILL") && exited);
  return `127.0.0.1:${port}`;
}

export async function openTemporal(defer) {
  const { Client, Connection } = await import("@temporalio/client");
  const { DefaultLogger, NativeConnection, Runtime, Worker } = await import("@temporalio/worker");
  Runtime.install({ logger: new DefaultLogger("ERROR"), shutdownSignals: [] });
  const address = await startServer(defer);
  const connection = await until("Temporal's server", async () => {
    const opened = Connection.lazy({ address });
    const answer = opened.workflowService.describeNamespace({ namespace: "default" });
    return answer.then(
      () => opened,
      () => opened.close().then(() => false),
    );
  });

  const underWay = new Map();
  const taskQueue = "bench";
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowsPath: join(import.meta.dirname, "workflow.mjs"),
    activities: { hear: async (id) => underWay.get(id)(performance.now()) },
  });
  const running = worker.run();
  defer(() => worker.shutdown() ?? running);

  const { workflow } = new Client({ connection });
  const supervisors = await Promise.all(
    range(WORKFLOWS).map((n) => workflow.start("supervisor", { taskQueue, workflowId: `s${n}` })),
  );
  let count = 0;
  const wake = async (supervisor) => {
    const id = ++count;
    const heard = new Promise((resolve) => underWay.set(id, resolve));
    await supervisor.signal("wake", id);
    return heard;
  };
  return {
    async latency() {
      await sleep(SETTLE_MS);
      await rest();
      const began = performance.now();
      return (await wake(supervisors[count % WORKFLOWS])) - began;
    },
    burst: () =>
      perSecond(WORKFLOWS * BURST_WAKES_EACH, () =>
        Promise.all(
          supervisors.map(async (supervisor) => {
            for (const _ of range(BURST_WAKES_EACH)) await wake(supervisor);
          }),
        ),
      ),
  };
}
