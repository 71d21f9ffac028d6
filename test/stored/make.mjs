// `node test/stored/make.mjs [BUILT-CHECKOUT]`: has a release write a home with something of every
// kind in it, kept as VERSION-home.tar.gz, and what it says of that home, as VERSION-home.json.
// Add a pair at each release, and never edit one. The home's tokens and key open nothing else.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "@nats-io/transport-node";

const WAIT_MAX_MS = 120_000;
const root = resolve(process.argv[2] ?? join(import.meta.dirname, "..", ".."));
const { version, bin } = JSON.parse(fs.readFileSync(join(root, "package.json"), "utf8"));
const target = join(import.meta.dirname, `${version}-home`);
if (fs.existsSync(`${target}.json`)) throw new Error(`${target}.json exists, and must not change.`);
if (root.startsWith(homedir()))
  throw new Error("The home will name the checkout. Use one in /tmp.");

const folder = "/tmp/bestir-stored";
const [home, repo, tools] = ["home", "repo", "bin"].map((name) => join(folder, name));
for (const path of [folder, home, repo, tools]) fs.mkdirSync(path);
const env = {
  PATH: `${tools}:/usr/bin:/bin`,
  HOME: folder,
  BESTIR_HOME: home,
  NATS_SERVER_BIN: join(tools, "nats-server"),
};
fs.copyFileSync(process.env.NATS_SERVER_BIN, env.NATS_SERVER_BIN);
fs.writeFileSync(join(home, "host.json"), JSON.stringify({ v: 1, host: "example" }));
fs.writeFileSync(
  join(home, "settings.toml"),
  'gate_delay = "1h"\nretention = "36500d"\n\n[profiles.wrapped]\nagent = "scripted"\nenv = { KEPT = "yes" }\n',
);

function bestir(command, ...args) {
  const words = [join(root, bin.bestir), ...command.split(" "), "--json", ...args];
  return JSON.parse(execFileSync(process.execPath, words, { cwd: "/", env, encoding: "utf8" }));
}

async function until(what, holds) {
  for (const deadline = Date.now() + WAIT_MAX_MS; !holds(); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
  }
}

const reaches = (name, status) =>
  until(`${name} to be ${status}`, () => bestir("show", name).status === status);

async function session(name, agent, prompt, status, ...flags) {
  const { id } = bestir("run", "--name", name, "--agent", agent, ...flags, prompt);
  await reaches(id, status);
  return id;
}

const script = (name, status, lines, ...flags) =>
  session(name, "scripted", lines.join("\n"), status, ...flags);

function makeRepository() {
  const git = (...args) => execFileSync("git", args, { cwd: repo, env, stdio: "pipe" });
  git("init", "--initial-branch", "feature");
  git(
    "-c",
    "user.name=Example",
    "-c",
    "user.email=a@example.org",
    "commit",
    "--allow-empty",
    "-m.",
  );
  git("remote", "add", "origin", "https://github.com/example/project.git");
  git("update-ref", "refs/remotes/origin/feature", "HEAD");
  const check = {
    __typename: "CheckRun",
    name: "unit",
    status: "COMPLETED",
    conclusion: "SUCCESS",
  };
  const pr = {
    ...{ number: 7, title: "Feature", url: "https://github.com/example/project/pull/7" },
    ...{ state: "MERGED", headRefOid: "a".repeat(40), statusCheckRollup: [check] },
  };
  const gh = `#!/bin/sh\n[ "$1" = pr ] && echo '${JSON.stringify(pr)}'\n`;
  fs.writeFileSync(join(tools, "gh"), gh, { mode: 0o755 });
}

async function makeWakes() {
  const child = (name, ...lines) => [`dispatch ${name}`, ...lines.map((line) => `  ${line}`)];
  const lines = [
    ...["dispatch good exec", "  echo fine", "dispatch bad exec", "  exit 3"],
    ...child("idler", "report skipped"),
    ...child("quitter", "report aborted"),
    ...child("denied", "$ bestir run --agent exec true"),
    ...child("stuck", "report pending Soon.", "report blocked Why?", "$ sleep 2", "report done"),
    "$ bestir await --all",
    "wait 99",
  ];
  const flags = ["--key", "boss", "--max-depth", "1", "--subscribe", "everything"];
  const { id } = bestir("run", "--name", "boss", "--agent", "scripted", ...flags, lines.join("\n"));
  await until("the children", () => bestir("wakes", id).some(({ kind }) => kind === "wait"));
  await reaches(id, "idle");
  bestir("send", id, "report done all heard");
  await reaches(id, "done");
  return id;
}

async function makeWaitsAndChecks() {
  const waits = ["time 1s", "file /", "session good", "pr", "ci --timeout 2s"];
  const awaiting = waits.flatMap((on) => [`$ bestir await ${on}`, "wait"]);
  await script("waiter", "done", awaiting, "--cwd", repo);
  const checks = [
    "cmd:true",
    "file:/ exists",
    "exit:step 0",
    "git:clean",
    "git:pushed",
    "pr:7 merged",
  ];
  const flags = ["--cwd", repo, ...checks.flatMap((check) => ["--check", check])];
  await script("checked", "done", ["dispatch step exec", "  true", "wait"], ...flags);
  await script(
    "watching",
    "waiting",
    ["report done"],
    "--cwd",
    repo,
    "--check",
    "run:feature green",
  );
  bestir("abort", "watching");
  const twice = ["--check", "cmd:false", "--check-retries", "1"];
  await script("refused", "failed", ["report done first", "wait", "report done second"], ...twice);
  bestir("inbox dismiss", "refused");
  const question = ["$ bestir ask 'Which one?' --choice left --choice right", "wait"];
  await script("answered", "waiting", question);
  bestir("answer", bestir("inbox").find(({ kind }) => kind === "question").id, "left");
  await reaches("answered", "done");
}

async function makeMishaps() {
  await session("replaced", "exec", "sleep 600", "working");
  await session("failure", "exec", "exit 1", "failed", "--supersedes", "replaced");
  // With its folder gone, it cannot be launched to hear of its child.
  const gone = join(folder, "gone");
  fs.mkdirSync(gone);
  await script("homeless", "idle", ["wait"], "--cwd", gone);
  process.kill(bestir("show", "homeless").pid, "SIGKILL");
  fs.rmdirSync(gone);
  await session("unheard", "exec", "true", "done", "--parent", "homeless");
  await reaches("homeless", "failed");

  bestir("down");
  env.BESTIR_STALL_AFTER = "2s";
  bestir("up", "--detach");
  await script("stalled", "failed", ["$ sleep 600"], "--max-revivals", "1");
  bestir("down");
  delete env.BESTIR_STALL_AFTER;
  bestir("up", "--detach");
}

/** The scripted agent has no model that could fail, so these are written for it. The release reads them. */
async function makeModelFault() {
  const session = await script("limited", "idle", ["wait"]);
  const { port, token } = JSON.parse(fs.readFileSync(join(home, "bus.json"), "utf8"));
  const nats = await connect({ port, token });
  const item = bestir("show", session).items[0].id;
  const header = { v: 1, host: "example", session, item, at: Date.now() };
  const entries = {
    "fault-f": {
      type: "fault",
      id: "f",
      kind: "usage-limit",
      resumeAt: Date.now() + 3.6e6,
      text: "",
    },
    "unblock-f": { type: "unblock", report: "f" },
    "retry-r": { type: "retry", id: "r", messages: [item] },
  };
  for (const [name, entry] of Object.entries(entries)) {
    const subject = `item.example.${session}.${item}.${name}`;
    await nats.request(subject, JSON.stringify({ ...header, ...entry }));
  }
  await nats.close();
  bestir("abort", session);
}

try {
  makeRepository();
  const pruned = await script(
    "pruned",
    "done",
    ["dispatch a exec", "  true", "wait"],
    "--key",
    "p",
  );
  bestir("abort", pruned);
  await until("a prune", () => bestir("prune", "--older-than", "0s").trees === 1);
  const boss = await makeWakes();
  await makeWaitsAndChecks();
  await makeMishaps();
  await makeModelFault();
  await session("branched", "exec", "touch new", "done", "--cwd", repo, "--worktree");
  await session("profiled", "wrapped", "report done", "done", "--max-tokens", "1000");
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
  bestir("schedule add", "often", "--every", "2s", "--agent", "exec", "true");
  await until("a tick", () => bestir("schedule ls").some(({ lastRun }) => lastRun));
  bestir("schedule rm", "often");
  bestir("schedule add", "rarely", "--every", "366d", "--agent", "exec", "true");
  const shell = bestir("term new", "--cwd", "/", "--shell", "/bin/bash").id;
  await until("a shell", () =>
    bestir("term ls").some(({ id, state }) => id === shell && state === "active"),
  );
  bestir("term sleep", shell);

  bestir("up", "--detach", "--listen", "127.0.0.1:24222");
  for (const name of ["invited", "removed"]) bestir("host add", name, "--label", "gpu");
  bestir("host drain", "invited");
  bestir("host remove", "removed");
  const go = join(folder, "go");
  const late = `until [ -e ${go} ]; do sleep 0.1; done; bestir report done spooled; sleep 600`;
  await session("spooled", "exec", late, "working");
  bestir("halt", "pause");

  const pick = (fields) => (row) => Object.fromEntries(fields.map((name) => [name, row[name]]));
  const said = {
    keys: { p: pruned, boss },
    sessions: bestir("ls")
      .filter(({ name }) => name !== "spooled")
      .map(({ id }) => bestir("show", id))
      .map(pick(["id", "name", "status", "parent", "host", "agent", "cwd", "outcome", "items"])),
    wakes: bestir("wakes"),
    inbox: bestir("inbox").map(pick(["id", "kind", "text", "choices"])),
    schedules: bestir("schedule ls").map(pick(["name", "cadence"])),
    hosts: bestir("host ls").map(pick(["name", "draining", "confined", "labels", "allow"])),
    terminals: bestir("term ls")
      .filter(({ id }) => id === shell)
      .map(pick(["id", "state"])),
  };
  if (bestir("status").setAside.length > 0) throw new Error("The release set a message aside.");
  bestir("backup", join(folder, "backup.gz"));
  bestir("down");
  fs.writeFileSync(go, "");
  await until("a report", () =>
    fs.readdirSync(home, { recursive: true }).some((path) => /^spool.*json$/.test(path)),
  );
  bestir("down", "--all");
  const anonymous = ["--owner=0", "--group=0", "--exclude=home/run", "--exclude=home/logs"];
  execFileSync("tar", [
    "-czf",
    `${target}.tar.gz`,
    ...anonymous,
    "-C",
    folder,
    "home",
    "backup.gz",
  ]);
  fs.writeFileSync(`${target}.json`, `${JSON.stringify(said, null, 2)}\n`);
} finally {
  bestir("down", "--all");
  fs.rmSync(folder, { recursive: true });
}
