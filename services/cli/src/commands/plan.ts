// Taking a repository's backlog to its branch: plan, land, init and trust.
import { RELAYED_VARIABLE } from "@bestir/agents/relay";
import type { Planned, PlanOptions } from "@bestir/client";
import { labelOf, listOf, oneLine, plainText } from "@bestir/core";
import { NAME_LENGTH_MAX } from "@bestir/protocol";
import type { Command } from "commander";
import { EXIT, UsageError } from "../exit.ts";
import {
  command,
  count,
  dollars,
  envOption,
  ID,
  keyOption,
  permissionTimeoutOption,
  type TermFlags,
  tokens,
  withCheckFlag,
  withLandingFlags,
  withPullRequestFlags,
} from "../flags.ts";
import { HALTED, type OutputFlags, print, table, tell } from "../output/print.ts";
import { readText } from "../read-text.ts";
import { startIfNeeded, withClient } from "../with-client.ts";
import { warnOutsideAgent } from "./run.ts";

const OBSTACLE_LENGTH_MAX = 1_000;

const AT_DIALOG =
  "A task that has started meanwhile is in `bestir inbox`, and needs its own answer.";

const BY_PULL_REQUEST = " by pull request";

const shown = (obstacle: string): string => oneLine(obstacle, OBSTACLE_LENGTH_MAX);

export function addPlanCommands(program: Command): void {
  const about = "run a Markdown backlog or GitHub issues, or add what is new";
  withLandingFlags(withCheckFlag(command(program, "plan", about)))
    .argument("[file]", "the backlog, or - to read it from standard input")
    .option(
      "--issues <label>",
      "in place of a file: a pull request for each open issue with this label",
    )
    .option("--agent <agent>", "the agent of each task that names none")
    .option("--name <name>", "a name to call it by (default: its title)")
    .option("--parallel <count>", "how many of its agents may live at once (default: 4)", count)
    .option("--dry-run", "show the order and all that would stop it, and start nothing")
    .option("--cwd <folder>", "where its tasks work (default: here)")
    .option("--host <host>", "the host that runs it (default: this one)")
    .addOption(envOption())
    .option("--max-tokens <count>", "the tokens that all of its tasks may use", tokens)
    .option(
      "--max-cost <usd>",
      "the dollars that all of its tasks may cost, at list prices",
      dollars,
    )
    .addOption(permissionTimeoutOption())
    .action(plan);
  withPullRequestFlags(
    withCheckFlag(
      command(program, "land", "check the work of a finished session, and put it on a branch"),
    ),
  )
    .argument("<id>", ID)
    .option("--into <branch>", "the branch (default: the repository's, or else its base)")
    .addOption(keyOption())
    .action(land);
  command(program, "init", "propose a .bestir.toml for this repository").action(init);
  command(
    program,
    "trust",
    "let this repository's .bestir.toml run its commands, until it changes",
  ).action(trust);
}

async function plan(
  file: string | undefined,
  {
    json,
    check: checks,
    maxCost,
    permissionTimeout,
    ...flags
  }: OutputFlags & PlanOptions & Pick<TermFlags, "check" | "maxCost" | "permissionTimeout">,
): Promise<void> {
  if ((file === undefined) === (flags.issues === undefined)) {
    throw new UsageError("Give a plan either a backlog's file or --issues LABEL.");
  }
  const source = await sourceOf(file);
  await withClient(async (client) => {
    const planned = await client.plan({
      ...flags,
      ...source,
      checks,
      maxCostUsd: maxCost,
      permissionMs: permissionTimeout,
    });
    const isWoken = (await client.caller()) !== null;
    if (planned.held) tell(HALTED);
    if (!isWoken && planned.id !== null) warnOutsideAgent(planned.id);
    print({ json }, planned, () => {
      const isIdle = flags.issues !== undefined && !planned.tasks.some(({ added }) => added);
      if (isIdle) return "Nothing is new: any open issue with that label has a task already.";
      return planned.id === null ? preview(planned) : receipt(planned, planned.id, isWoken);
    });
    if (planned.obstacles.length === 0) return;
    if (planned.id === null) process.exitCode = EXIT.refused;
    else tell([...planned.obstacles.map(shown), AT_DIALOG].join("\n"));
  }, startIfNeeded);
}

/** The file that a command line gives to `plan`, if it does. */
export function backlogNamedIn(program: Command, [name, ...words]: string[]): string | undefined {
  if (name !== "plan") return undefined;
  const parsed = program.commands.find((one) => one.name() === name)?.parseOptions(words);
  // With `--help` or a mistaken flag, the file is not read.
  return parsed?.unknown.length === 0 ? parsed.operands[0] : undefined;
}

/** From a sandbox, a file's text comes as input, and the file itself is never opened. */
async function sourceOf(file: string | undefined): Promise<PlanOptions> {
  if (file === "-") return { text: await readText("backlog", "-") };
  const isRelayed = file !== undefined && process.env[RELAYED_VARIABLE];
  return isRelayed ? { file, fileText: await readText("backlog", "-") } : { file };
}

function preview({ tasks, parallel, obstacles }: Planned): string {
  const rows = tasks.map(({ name, added, land, pr, after }) => [
    oneLine(name, NAME_LENGTH_MAX),
    added ? "new" : "added earlier",
    oneLine(land ?? "-", NAME_LENGTH_MAX) + (pr ? BY_PULL_REQUEST : ""),
    oneLine(after.join(", "), OBSTACLE_LENGTH_MAX),
  ]);
  const verdict =
    obstacles.length === 0
      ? [`Nothing would stop it. It would run ${parallel} at a time.`]
      : ["This would stop it:", ...obstacles.map((line) => `  ${shown(line)}`)];
  return [table([["TASK", "STATE", "LANDS ON", "AFTER"], ...rows]), ...verdict].join("\n");
}

function receipt({ name, tasks, parallel }: Planned, id: string, isWoken: boolean): string {
  const added = tasks.filter((task) => task.added);
  const label = labelOf(name, id);
  if (added.length === 0)
    return `Nothing is new for plan ${label}. See \`bestir show ${id}\`, or start the file over with another --name.`;
  const targets = [
    ...new Set(
      added.flatMap(({ land, pr }) => (land && pr ? land + BY_PULL_REQUEST : (land ?? []))),
    ),
  ];
  const count = `${added.length} ${added.length < tasks.length ? "more " : ""}task${added.length === 1 ? "" : "s"}`;
  return [
    `Plan ${label} has ${count}, ${parallel} at a time.`,
    targets.length === 0
      ? 'Nothing lands: that takes a line such as "land: main".'
      : `Work lands on ${oneLine(listOf(targets), OBSTACLE_LENGTH_MAX)}.`,
    isWoken
      ? "You will be woken at its end, so end your turn."
      : `Follow it with \`bestir ls\` or \`bestir wait ${id}\`.`,
  ].join(" ");
}

async function land(
  target: string,
  flags: OutputFlags &
    Pick<PlanOptions, "pr" | "autoMerge"> & { into?: string; check?: string[]; key?: string },
): Promise<void> {
  const { into, pr, autoMerge, check: checks, key } = flags;
  const landing = await withClient((client) =>
    client.land(target, { into, pr, autoMerge, checks, key }),
  );
  print(
    flags,
    landing,
    ({ name, id }) =>
      `${labelOf(name, id)} is in the queue for ${oneLine(landing.into, OBSTACLE_LENGTH_MAX)}${landing.pr ? BY_PULL_REQUEST : ""}. \`bestir wait ${id}\` ends when it has landed.`,
  );
}

async function init(flags: OutputFlags): Promise<void> {
  print(
    flags,
    await withClient((client) => client.init()),
    ({ path, text }) =>
      `${plainText(text)}\nWrote ${plainText(path)}. Correct it, then run \`bestir trust\`. Until then, work in a worktree of this repository is refused.`,
  );
}

async function trust(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.trust()), ({ path, settings }) => {
    // As JSON, so that no character of a command is hidden from the person who trusts it.
    const lines = Object.entries(settings).map(
      ([key, value]) => `  ${key} = ${JSON.stringify(value)}`,
    );
    return plainText(
      lines.length === 0
        ? `${path} sets nothing, and that is now trusted.`
        : [`Trusted ${path}, until it changes:`, ...lines].join("\n"),
    );
  });
}
