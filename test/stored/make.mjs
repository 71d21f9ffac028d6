// `node test/stored/make.mjs`: has this version write a small store of its own, as VERSION.jsonl,
// and what it says of that store, as VERSION.json. Add a pair at each release, and never edit one.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir, hostname, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";

const WAIT_MAX_MS = 120_000;
const root = resolve(import.meta.dirname, "..", "..");
const { version, bin } = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"));
const target = join(import.meta.dirname, version);
if (fs.existsSync(`${target}.jsonl`))
  throw new Error(`${target}.jsonl exists, and must not change.`);

const home = fs.mkdtempSync(join(tmpdir(), "bestir-stored-"));
fs.writeFileSync(join(home, "host.json"), JSON.stringify({ v: 1, host: "example" }));
const { PATH, HOME, NATS_SERVER_BIN } = process.env;
const env = { PATH, HOME, NATS_SERVER_BIN, BESTIR_HOME: home, BESTIR_GATE_DELAY: "1h" };

function bestir(command, ...args) {
  const words = [join(root, bin.bestir), ...command.split(" "), "--json", ...args];
  return JSON.parse(execFileSync(process.execPath, words, { cwd: "/", env, encoding: "utf8" }));
}

async function until(what, holds) {
  for (const deadline = Date.now() + WAIT_MAX_MS; !holds(); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

async function session(name, agent, prompt, status, ...flags) {
  const { id } = bestir("run", "--name", name, "--agent", agent, ...flags, prompt);
  await until(`${name} to be ${status}`, () => bestir("show", id).status === status);
  return id;
}

try {
  const pruned = await session("pruned", "exec", "true", "done", "--key", "pruned");
  await until("a prune", () => bestir("prune", "--older-than", "0s").trees === 1);

  const plan =
    "dispatch good exec\n  echo fine\ndispatch bad exec\n  exit 3\nwait 2\nreport done both heard";
  const boss = await session("boss", "scripted", plan, "done", "--key", "boss");
  await session("timer", "scripted", "$ bestir await time 1s\nwait\nreport skipped", "skipped");
  await session("checked", "exec", "true", "done", "--check", "cmd:true");
  const twice = ["--check", "cmd:false", "--check-retries", "1"];
  await session(
    "refused",
    "scripted",
    "report done first\nwait\nreport done second",
    "failed",
    ...twice,
  );
  bestir("inbox dismiss", "refused");
  await session("replaced", "exec", "sleep 600", "working");
  await session("failure", "exec", "exit 1", "failed", "--supersedes", "replaced");
  const question = "$ bestir ask 'Which one?' --choice left --choice right\nwait";
  bestir("run", "--name", "answered", "--agent", "scripted", question);
  await until("a question", () => bestir("inbox").some(({ kind }) => kind === "question"));
  bestir("answer", bestir("inbox").find(({ kind }) => kind === "question").id, "left");
  await until("the answer", () => bestir("show", "answered").status === "done");
  bestir("run", "--name", "asking", "--agent", "scripted", question);
  await until("a question", () => bestir("inbox").some(({ kind }) => kind === "question"));
  bestir(
    "schedule add",
    "yearly",
    "--cron",
    "0 0 1 1 *",
    "--timezone",
    "UTC",
    "--agent",
    "exec",
    "true",
  );
  bestir("halt", "pause");

  const pick = (fields) => (row) => Object.fromEntries(fields.map((name) => [name, row[name]]));
  const ended = bestir("ls").filter(({ name }) => name !== "asking");
  const said = {
    keys: { pruned, boss },
    sessions: ended.map(pick(["id", "name", "status", "parent", "host", "agent", "summary"])),
    wakes: bestir("wakes").map(pick(["id", "session", "kind", "state", "via"])),
    inbox: bestir("inbox").map(pick(["id", "kind", "text", "choices"])),
    schedules: bestir("schedule ls").map(pick(["name", "cadence"])),
  };
  const text = gunzipSync(fs.readFileSync(bestir("backup", home).file)).toString();
  const leak = [home, root, `${homedir()}/`, `"${hostname()}`].find((word) => text.includes(word));
  if (leak !== undefined) throw new Error(`The store names ${leak}, which is this machine's.`);
  fs.writeFileSync(`${target}.jsonl`, text);
  fs.writeFileSync(`${target}.json`, `${JSON.stringify(said, null, 2)}\n`);
} finally {
  bestir("down", "--all");
  fs.rmSync(home, { recursive: true });
}
