// Writes a fleet's past straight into the logs, in the wire format: living through it would take an
// hour. Each supervisor has nine workers, and each wake is the result of one item, heard in a turn of
// its own, which makes nine entries and the wake.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { inLanes, range, until } from "./measure.mjs";

const WORKERS_EACH = 9;
const WRITES_IN_FLIGHT = 256;
const TEXT = "The tests pass. ".repeat(8);

/** Leaves the stack down. */
export async function writeHistory(stack, { sessions, wakes }) {
  const person = await stack.client();
  const { id } = await person.run({ agent: "pull", cwd: stack.home, prompt: "Work." });
  await withServerAlone(stack, async (nats) => {
    const { streams } = await jetstreamManager(nats);
    const model = (await streams.getMessage("ITEMS", { last_by_subj: `item.*.${id}.>` })).json();
    const client = jetstream(nats, { timeout: 60_000 });
    const trees = sessions / (WORKERS_EACH + 1);
    for (const tree of range(trees)) {
      // One connection keeps its order, however many writes are under way.
      await inLanes([...treeOf(model, tree, wakes / trees)], WRITES_IN_FLIGHT, ([subject, value]) =>
        client.publish(subject, JSON.stringify(value)),
      );
    }
  });
}

/** Runs the stack's server with no service, which would act on half a history, and with sync off. */
async function withServerAlone(stack, work) {
  const { services } = JSON.parse(await stack.bestir("status", "--json"));
  const { pid } = services.find(({ name }) => name === "nats");
  const command = execFileSync("ps", ["-ww", "-o", "args=", "-p", pid], { encoding: "utf8" });
  await stack.bestir("down");

  const folder = join(stack.home, "nats");
  const config = fs.readFileSync(join(folder, "server.conf"), "utf8");
  const unsynced = join(stack.home, "unsynced.conf");
  fs.writeFileSync(unsynced, config.replace("sync_interval: always,", ""));
  const flags = ["--config", unsynced, "--store_dir", folder];
  const server = spawn(command.split(" --config ")[0], flags, { stdio: "ignore" });
  const exited = once(server, "exit");
  try {
    await work(await until("the server", () => stack.nats().catch(() => false)));
  } finally {
    server.kill();
    await exited;
  }
}

function* treeOf({ v, host, at, spec }, tree, wakes) {
  const attempts = new Map();
  const entry = (session, item, token, fields) => [
    `item.${host}.${session}.${item}.${token}`,
    { v, host, session, item, at, type: token.split("-")[0], ...fields },
  ];
  const dispatch = (session, item, fields) =>
    entry(session, item, "dispatch", { prompt: "Work.", from: null, ...fields });
  function* turn(session, message) {
    const attempt = (attempts.get(session) ?? 0) + 1;
    attempts.set(session, attempt);
    const sent = { via: "warm", epoch: 0, terminal: session, messages: [message] };
    for (const [type, fields] of Object.entries({ attempt: sent, receipt: {}, answer: {} })) {
      const about = { attempt, conversation: null, ...fields };
      yield entry(session, `${session}i0`, `${type}-${attempt}`, about);
    }
  }

  const top = `t${tree}`;
  yield dispatch(top, `${top}i0`, { spec: { ...spec, name: top } });
  yield* turn(top, `${top}i0`);
  for (const count of range(wakes)) {
    const worker = `${top}w${count % WORKERS_EACH}`;
    const item = `${worker}i${Math.floor(count / WORKERS_EACH)}`;
    const isFirst = count < WORKERS_EACH;
    yield dispatch(worker, item, isFirst && { spec: { ...spec, name: worker, parent: top } });
    yield* turn(worker, item);
    const result = { kind: "done", text: TEXT };
    yield entry(worker, item, `report-${item}`, { ...result, id: item, by: "agent" });
    yield entry(worker, item, "outcome", { ...result, cause: item });
    const news = { id: `${item}-done`, source: item, about: { id: worker, name: worker } };
    const wake = { v, host, session: top, ...news, ...result, suppressed: null, at };
    yield [`wake.${host}.${top}.${item}.done`, wake];
    yield* turn(top, wake.id);
  }
}
