// A producer that uses nothing of Bestir's: only the wire format, and `npm install nats@2`.
// It stands for one terminal on a host of its own, and takes each line of input as that
// terminal's new folder. `bestir term ls` shows it until the input ends.
//
//   node producer.mjs HOST TERMINAL
//
// See docs/reference/wire-format.md. Choose a HOST on which Bestir itself does not run.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { connect, Events } from "nats";

const [host = "", terminal = ""] = process.argv.slice(2);
if (![host, terminal].every((name) => /^[a-z0-9][a-z0-9-]{0,62}$/.test(name))) {
  console.error("Usage: producer.mjs HOST TERMINAL, each in lower case letters, digits and dashes");
  process.exit(2);
}

const home = process.env.BESTIR_HOME || join(homedir(), ".bestir");
const { port, token } = JSON.parse(readFileSync(join(home, "bus.json"), "utf8"));
const nats = await connect({ servers: `127.0.0.1:${port}`, token, maxReconnectAttempts: -1 });

let cwd = process.cwd();
let run = randomUUID();
let seq = 0;

/** A frame that is lost leaves a hole in `seq`, and the fold then asks for a snapshot. */
function publish(phase, rest = {}) {
  const frame = { v: 1, run, seq: ++seq, phase, events: [{ kind: "cwd", cwd }], ...rest };
  nats.publish(`terminal.${host}.${terminal}`, JSON.stringify(frame));
}

// While nothing answers here, the host's terminals read as unknown.
nats.subscribe(`ping.producer.${host}`, {
  callback: (_, message) => message.respond(JSON.stringify({ ok: {} })),
});
nats.subscribe(`host.${host}.snapshot`, {
  callback: (_, message) => message.json().terminal === terminal && publish("snapshot"),
});
// A bus that has restarted has lost its frames, so the watch begins anew.
(async () => {
  for await (const { type } of nats.status()) {
    if (type !== Events.Reconnect) continue;
    [run, seq] = [randomUUID(), 0];
    publish("snapshot");
  }
})();

publish("snapshot");
for await (const line of createInterface({ input: process.stdin })) {
  cwd = resolve(cwd, line);
  publish("delta");
}
publish("end", { reason: "closed" });
await nats.drain();
