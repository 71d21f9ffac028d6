// `npm run bench:plan`: one backlog through `bestir plan` and through two plain scripts, in turns.
// One runs the same git commands as Bestir, and the other as few as it can.
//
// For each task, each side makes a worktree, runs the task, commits, runs the check, lands one at a
// time with the check again, and cleans up. A script's clock runs from the first task to the last
// clean-up. Bestir's runs from the start of `bestir plan`, with the stack up already, through
// `bestir wait`, until the last worktree and branch have gone.
import * as fs from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { percentile, range, rounded, until, withCleanup } from "../wakes/measure.mjs";
import { Stack } from "../wakes/stack.mjs";
import { backlogOf, expectLanded, isCleanedUp, makeRepository, PARALLEL } from "./backlog.mjs";
import { fewestCommands, runScript, sameCommands } from "./script.mjs";

const RATIO_MAX = 1.3;
const GROWTH_MAX = 11;
const TRACED_TASKS = 10;
const SHORT = { taskSeconds: 1, checkSeconds: 0.25 };
/** Nothing but bookkeeping, which shows what that costs. */
const INSTANT = { taskSeconds: 0, checkSeconds: 0 };

const { values: flags } = parseArgs({
  options: {
    json: { type: "boolean" },
    scale: { type: "boolean" },
    tasks: { type: "string", default: "50" },
    rounds: { type: "string", default: "3" },
    "task-seconds": { type: "string" },
    "check-seconds": { type: "string" },
  },
});

function numberOf(flag, least) {
  const number = Number(flags[flag] ?? 0);
  if (number >= least) return number;
  console.error(`--${flag} takes a number of at least ${least}.`);
  process.exit(2);
}

const [count, rounds] = [numberOf("tasks", 1), numberOf("rounds", 1)];
const workloads =
  (flags["task-seconds"] ?? flags["check-seconds"])
    ? [{ taskSeconds: numberOf("task-seconds", 0), checkSeconds: numberOf("check-seconds", 0) }]
    : [SHORT, INSTANT];

async function runPlan(stack, folder, { tasks, check }) {
  const head = `agent: exec\nland: main\ncheck: cmd:${check}\nparallel: ${PARALLEL}\n`;
  const sections = tasks.map(({ name, after, command }) =>
    [`## ${name}`, ...after.map((earlier) => `after: ${earlier}`), command].join("\n"),
  );
  fs.writeFileSync(`${folder}.md`, [head, ...sections].join("\n"));
  const { id } = JSON.parse(await stack.bestir("plan", `${folder}.md`, "--cwd", folder, "--json"));
  await stack.bestir("wait", id);
  await until("the last worktree to go", () => isCleanedUp(folder, stack.env));
}

/** A turn is a wake that went in, or any session besides the plans and their commands. */
async function modelTurns(client) {
  const others = (await client.list()).filter(({ agent }) => agent !== "exec" && agent !== "plan");
  return others.length + (await client.wakes()).filter(({ via }) => via !== null).length;
}

/** The script must not flatter Bestir by running any git command more often than Bestir does. */
function refusePadding(ofScript, ofBestir) {
  const timesIn = (names, name) => names.filter((one) => one === name).length;
  // Bestir checks out work that is already on top of the target, in place of one each of these.
  const spared = (name) =>
    /^(merge|commit|status|reset)$/.test(name) ? timesIn(ofBestir, "checkout") : 0;
  const extra = ofScript.find(
    (name) => timesIn(ofScript, name) > timesIn(ofBestir, name) + spared(name),
  );
  if (extra !== undefined) throw new Error(`The script runs git ${extra} more often than Bestir.`);
}

await withCleanup(async (defer) => {
  const stack = await Stack.open(defer);
  Object.assign(stack.env, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" });
  const { env } = stack;
  const sides = {
    fewest: (folder, backlog) => runScript(folder, fewestCommands(folder, env), backlog),
    script: (folder, backlog) => runScript(folder, sameCommands(folder, env), backlog),
    bestir: (folder, backlog) => runPlan(stack, folder, backlog),
  };
  let runs = 0;
  const seconds = async (side, tasks, lengths) => {
    const [folder, backlog] = [join(stack.home, `repository-${++runs}`), backlogOf(tasks, lengths)];
    makeRepository(folder, env);
    const began = performance.now();
    await sides[side](folder, backlog);
    const took = (performance.now() - began) / 1000;
    expectLanded(folder, env, backlog);
    console.error(`${side}, ${tasks} tasks: ${rounded(took)} s`);
    return took;
  };

  const gitCommandsOf = async (side) => {
    env.GIT_TRACE = join(stack.home, `${side}.trace`);
    await seconds(side, TRACED_TASKS, INSTANT);
    const trace = fs.readFileSync(env.GIT_TRACE, "utf8");
    delete env.GIT_TRACE;
    return [...trace.matchAll(/trace: built-in: git (\S+)/g)].map(([, name]) => name);
  };
  refusePadding(await gitCommandsOf("script"), await gitCommandsOf("bestir"));

  const measure = async (lengths) => {
    const samples = { fewest: [], script: [], bestir: [] };
    for (const _ of range(rounds)) {
      for (const side of Object.keys(sides))
        samples[side].push(await seconds(side, count, lengths));
    }
    const [fewest, script, bestir] = Object.values(samples).map((all) => percentile(all, 50));
    const large = flags.scale ? await seconds("bestir", count * 10, lengths) : null;
    return {
      ...{ tasks: count, parallel: PARALLEL, ...lengths },
      ...{ scriptSeconds: rounded(script), bestirSeconds: rounded(bestir) },
      ratio: rounded(bestir / script),
      ...{ fewestSeconds: rounded(fewest), ratioToFewest: rounded(bestir / fewest) },
      addedMsPerTask: rounded(((bestir - script) * 1000) / count),
      modelTurns: await modelTurns(await stack.client()),
      scale: large && {
        tasks: count * 10,
        seconds: rounded(large),
        ratio: rounded(large / bestir),
      },
    };
  };
  const results = [];
  for (const lengths of workloads) results.push(await measure(lengths));
  console.log(flags.json ? JSON.stringify(results) : results.map(describe).join("\n\n"));
});

function describe({ scale, ...result }) {
  const against = (ratio, max) => `${ratio}x (target ${max}x: ${ratio <= max ? "met" : "missed"})`;
  return [
    `${count} tasks of ${result.taskSeconds} s, with checks of ${result.checkSeconds} s:`,
    `Bestir ${result.bestirSeconds} s, the script ${result.scriptSeconds} s, ${against(result.ratio, RATIO_MAX)}`,
    `With the fewest git commands the script takes ${result.fewestSeconds} s, which makes it ${result.ratioToFewest}x.`,
    `Bestir adds ${result.addedMsPerTask} ms for each task, and ${result.modelTurns} model turns in all.`,
    ...(scale
      ? [`${scale.tasks} tasks: ${scale.seconds} s, ${against(scale.ratio, GROWTH_MAX)}`]
      : []),
  ].join("\n");
}
