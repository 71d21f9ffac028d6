// Writes sessions straight into the logs, in the wire format: living through them would take hours.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { range, until } from "./measure.mjs";

const WORKERS_EACH = 9;
const WAKES_EACH = 1_000;
const DAY_MS = 24 * 3_600_000;
const TEXT = "The tests pass. ".repeat(8);

/** The first entry of a real session, which the written ones are made from. */
export async function modelDispatch(stack, agent) {
  const person = await stack.client();
  const { id } = await person.run({ agent, cwd: stack.home, prompt: "stop" });
  await person.abort(id);
  const { streams } = await jetstreamManager(await stack.nats());
  return (await streams.getMessage("ITEMS", { last_by_subj: `item.*.${id}.*.dispatch` })).json();
}

/** Writes each list of `[subject, value]` with no service running. Leaves the stack down. */
export async function writeLogs(stack, lists) {
  await withServerAlone(stack, async (nats) => {
    for (const list of lists) {
      // One connection keeps its order, so only the last write to each log is waited for.
      const lasts = ["item.", "wake."].map((log) => list.findLast(([to]) => to.startsWith(log)));
      const client = jetstream(nats, { timeout: 60_000 });
      await Promise.all(
        list.map((write) =>
          (lasts.includes(write) ? client : nats).publish(write[0], JSON.stringify(write[1])),
        ),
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

function writer({ v, host, spec }, at) {
  const attempts = new Map();
  const entry = (session, item, token, fields) => [
    `item.${host}.${session}.${item}.${token}`,
    { v, host, session, item, at, type: token.split("-")[0], ...fields },
  ];
  const dispatch = (session, item, own) =>
    entry(session, item, "dispatch", {
      prompt: "Work.",
      from: null,
      ...(own && { spec: { ...spec, name: session, ...own } }),
    });
  function turn(session, message, via = "warm") {
    const attempt = (attempts.get(session) ?? 0) + 1;
    attempts.set(session, attempt);
    const sent = { via, epoch: 0, terminal: session, messages: [message] };
    return Object.entries({ attempt: sent, receipt: {}, answer: {} }).map(([type, fields]) =>
      entry(session, `${session}i0`, `${type}-${attempt}`, {
        attempt,
        conversation: null,
        ...fields,
      }),
    );
  }
  const done = (session, item) => [
    entry(session, item, `report-${item}`, { kind: "done", text: TEXT, id: item, by: "agent" }),
    entry(session, item, "outcome", { kind: "done", text: TEXT, cause: item }),
  ];
  return { entry, dispatch, turn, done };
}

/**
 * Trees that finished two days ago, from the `first` on, with these many wakes in all. Each supervisor
 * has nine workers, and each wake is the result of one item, heard in a turn of its own. That makes
 * nine entries and the wake.
 */
export function* finishedTrees(model, first, wakes) {
  const { v, host } = model;
  const at = model.at - 2 * DAY_MS;
  for (const index of range(wakes / WAKES_EACH)) {
    const { dispatch, turn, done } = writer(model, at);
    const top = `t${first / WAKES_EACH + index}`;
    const results = range(WAKES_EACH).flatMap((count) => {
      const worker = `${top}w${count % WORKERS_EACH}`;
      const item = `${worker}i${Math.floor(count / WORKERS_EACH)}`;
      const news = { id: `${item}-done`, source: item, about: { id: worker, name: worker } };
      const wake = {
        v,
        host,
        session: top,
        ...news,
        kind: "done",
        text: TEXT,
        suppressed: null,
        at,
      };
      return [
        ...(count === 0 ? [dispatch(top, `${top}i0`, {}), ...turn(top, `${top}i0`)] : []),
        dispatch(worker, item, count < WORKERS_EACH && { parent: top }),
        ...turn(worker, item),
        ...done(worker, item),
        [`wake.${host}.${top}.${item}.done`, wake],
        ...turn(top, wake.id),
      ];
    });
    yield [...results, ...done(top, `${top}i0`)];
  }
}

/** Sessions that have had a turn, wait for tomorrow, and have been parked. */
export function* parkedSessions(model, count) {
  for (const hundred of range(count / 100)) {
    const { entry, dispatch, turn } = writer(model, model.at);
    yield range(100).flatMap((index) => {
      const id = `p${hundred}x${index}`;
      const own = (token, fields) => entry(id, `${id}i0`, token, fields);
      const on = { kind: "time", at: model.at + DAY_MS / 2 };
      const ended = { code: null, signal: 15, conversation: null, midTurn: false };
      return [
        dispatch(id, `${id}i0`, {}),
        ...turn(id, `${id}i0`, "cold"),
        own(`start-${id}`, { terminal: id, pid: 1 }),
        own(`wait-${id}`, { id, on, deadline: model.at + DAY_MS }),
        own(`exit-${id}`, { terminal: id, ...ended }),
      ];
    });
  }
}
