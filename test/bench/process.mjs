// `npm run bench:process`: times what an agent runs, from its spawn to its exit, beside `node -e 0`.
// They take turns, so that a busy moment of the machine hits all.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { percentile, rest, rounded, until, withCleanup } from "./wakes/measure.mjs";
import { Stack } from "./wakes/stack.mjs";

const WARM_UP_ROUNDS = 5;
const ROUNDS = 100;
const BASELINE = "node -e 0";
const HOOK = join(import.meta.dirname, "../../libs/agents/src/claude/hook.sh");

/** The milliseconds of one process, which must end with `status` and print `prints`. */
async function time([file, ...args], { status = 0, prints = "", ...options }) {
  await rest();
  const began = performance.now();
  const result = spawnSync(file, args, { ...options, encoding: "utf8" });
  const took = performance.now() - began;
  const output = result.stdout + result.stderr;
  if (result.status === status && output.includes(prints)) return took;
  throw new Error(`${file} ${args.join(" ")} ended with ${result.status}: ${output}`);
}

/** Reports go through the `bestir` on an agent's PATH, and are stored before the process exits. */
async function reports(stack) {
  const person = await stack.client();
  const path = join(stack.home, "agent.env");
  const prompt = `env | grep ^BESTIR_ >${path}.new; mv ${path}.new ${path}; exec sleep 3600`;
  await person.run({ agent: "exec", cwd: stack.home, prompt });
  await until("an agent's environment", () => fs.existsSync(path));
  const lines = fs.readFileSync(path, "utf8").trim().split("\n");
  const env = { ...stack.env, ...Object.fromEntries(lines.map((line) => line.split("="))) };

  // A `done` ends its item, and only a pull session is given the next with no process started.
  const { id } = await person.run({ agent: "pull", cwd: stack.home, prompt: "Work." });
  const puller = await stack.client(id);
  const report = [join(stack.home, "bin", "bestir"), "report", "--json"];
  return {
    "bestir report pending": (round) =>
      time([...report, "pending", `At step ${round}.`], { env, prints: '"spooled":false' }),
    async "bestir report done"(round) {
      if (round > 0) await person.send(id, "Work.");
      await puller.acknowledge(null, (await puller.next()).delivery);
      const env = { ...stack.env, BESTIR_SESSION: id };
      return time([...report, "done", "The tests pass."], { env, prints: '"outcome":"done"' });
    },
  };
}

function hooks({ home, env }) {
  const mailbox = fs.mkdtempSync(join(home, "mailbox-"));
  const hook = join(mailbox, "hook");
  fs.copyFileSync(HOOK, hook);
  execFileSync("mkfifo", [join(mailbox, "bell")]);
  const run = (verb) => ["sh", "-c", `exec sh "$0" ${verb}`, hook];
  const input = JSON.stringify({ hook_event_name: "Stop" });
  return {
    "hook: note an event": () => time(run("note"), { env, input }),
    "hook: hand over a wake"() {
      fs.writeFileSync(join(mailbox, "1.letter"), "A wake.");
      return time(run("listen"), { env, status: 2, prints: "A wake." });
    },
  };
}

await withCleanup(async (defer) => {
  const stack = await Stack.open(defer);
  const contenders = Object.entries({
    [BASELINE]: () => time([process.execPath, "-e", "0"], { env: stack.env }),
    ...(await reports(stack)),
    ...hooks(stack),
  });
  const samples = new Map(contenders.map(([name]) => [name, []]));
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const [name, run] of contenders) {
      const took = await run(round);
      if (round >= WARM_UP_ROUNDS) samples.get(name).push(took);
    }
  }
  const baseline = percentile(samples.get(BASELINE), 50);
  const rowOf = (values) => ({
    "p50 ms": rounded(percentile(values, 50)),
    "p90 ms": rounded(percentile(values, 90)),
    [`p50 / ${BASELINE}`]: rounded(percentile(values, 50) / baseline),
  });
  console.table(Object.fromEntries([...samples].map(([name, values]) => [name, rowOf(values)])));
  console.log(`${ROUNDS} runs of each, on Node ${process.version}.`);
});
