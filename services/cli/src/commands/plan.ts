// `bestir plan` and `bestir land`.
import type { Planned, PlanOptions } from "@bestir/client";
import { labelOf, listOf, oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, PROMPT_SIZE_MAX_BYTES } from "@bestir/protocol";
import { EXIT } from "../exit.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { table } from "../output/table.ts";
import { readText } from "../read-text.ts";
import { startIfNeeded, withClient } from "../with-client.ts";

const OBSTACLE_LENGTH_MAX = 1_000;
const HALTED = "The fleet is halted, so it waits for `bestir halt off`.";

export async function plan(
  file: string,
  { json, ...flags }: OutputFlags & PlanOptions,
): Promise<void> {
  const fromInput = {
    what: "backlog",
    argument: file,
    file: undefined,
    limitBytes: PROMPT_SIZE_MAX_BYTES,
  };
  const source = file === "-" ? { text: await readText(fromInput) } : { file };
  await withClient(
    async (client) => {
      const planned = await client.plan({ ...flags, ...source });
      const isWoken = (await client.caller()) !== null;
      if (planned.held) tell(HALTED);
      print({ json }, planned, () =>
        planned.id === null ? preview(planned) : receipt(planned, planned.id, isWoken),
      );
      if (planned.obstacles.length > 0) process.exitCode = EXIT.refused;
    },
    { env: process.env, start: startIfNeeded },
  );
}

function preview({ tasks, parallel, obstacles }: Planned): string {
  const rows = tasks.map(({ name, added, land, after }) => [
    oneLine(name, NAME_LENGTH_MAX),
    added ? "new" : "added earlier",
    oneLine(land ?? "-", NAME_LENGTH_MAX),
    oneLine(after.join(", "), OBSTACLE_LENGTH_MAX),
  ]);
  const verdict =
    obstacles.length === 0
      ? [`Nothing would stop it. It would run ${parallel} at a time.`]
      : [
          "This would stop it:",
          ...obstacles.map((line) => `  ${oneLine(line, OBSTACLE_LENGTH_MAX)}`),
        ];
  return [table([["TASK", "STATE", "LANDS ON", "AFTER"], ...rows]), ...verdict].join("\n");
}

function receipt({ name, tasks, parallel }: Planned, id: string, isWoken: boolean): string {
  const added = tasks.filter((task) => task.added);
  const label = labelOf(name, id);
  if (added.length === 0) return `Nothing is new for plan ${label}. See \`bestir show ${id}\`.`;
  const targets = [...new Set(added.flatMap(({ land }) => land ?? []))];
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

export async function land(
  target: string,
  flags: OutputFlags & { into?: string; check?: string[]; key?: string },
): Promise<void> {
  const { into, check: checks, key } = flags;
  const landing = await withClient((client) => client.land(target, { into, checks, key }));
  if (landing.held) tell(HALTED);
  print(
    flags,
    landing,
    ({ name, id }) =>
      `${labelOf(name, id)} is in the queue for ${oneLine(landing.into, OBSTACLE_LENGTH_MAX)}. \`bestir wait ${id}\` ends when it has landed.`,
  );
}
