// All about one session: show.
import {
  briefOf,
  describeResult,
  labelOf,
  oneLine,
  plainText,
  quoteWord,
  spanOf,
} from "@bestir/core";
import type { ItemView, SessionDetail } from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { age, styledState } from "../output/style.ts";
import { table } from "../output/table.ts";
import { withClient } from "../with-client.ts";

const LINE_LENGTH_MAX = 400;

export function addShowCommand(program: Command): void {
  command(program, "show", "show one session")
    .argument("<id>", ID)
    .option("--brief", "a short page for an agent, which begins with whatever is unknown")
    .action(show);
}

async function show(id: string, flags: OutputFlags & { brief?: boolean }): Promise<void> {
  const shown = await withClient(async (client) => {
    const session = await client.show(id);
    return { ...session, unmerged: (await client.unmerged({ among: [session] })).length > 0 };
  });
  print(flags, shown, flags.brief ? briefOf : describe);
}

export function headline({ name, id, status, outcome }: SessionDetail): string {
  const exit = outcome?.exitCode ? ` (exit code ${outcome.exitCode})` : "";
  return `${labelOf(name, id)}: ${styledState(status)}${exit}`;
}

function describe(session: SessionDetail & { unmerged: boolean }): string {
  const { agent, args, pid, terminal, outcome, waitingOn, waits, items } = session;
  const facts: [string, string | null][] = [
    ["held up by", session.status === "blocked" ? session.summary : null],
    [
      "waiting on",
      [
        ...waitingOn.map(({ name, id }) => labelOf(name, id)),
        ...waits.map((wait) => wait.description),
      ].join(", ") || (session.checks.length === 0 ? session.awaited : null),
    ],
    ["agent", [agent, ...args.map(quoteWord)].join(" ")],
    ["folder", session.cwd],
    ["branch", session.worktree?.branch ?? null],
    [
      "unmerged",
      session.unmerged
        ? `its work is merged nowhere; \`bestir land ${session.id}\` lands it`
        : null,
    ],
    ["landed", session.landed && `${session.landed} on ${session.land}`],
    ["after", session.after.join(", ") || null],
    ["host", session.host],
    ["parent", session.parent],
    ["process", pid === null ? "none" : `pid ${pid} in terminal ${terminal}`],
    ["conversation", session.agentSessionId],
    ...session.checks.map((one): [string, string] => [`check ${one.result}`, describeResult(one)]),
    ["evidence", session.checks.length === 0 ? (outcome?.evidence ?? null) : null],
    ["supersedes", session.supersedes],
    ["superseded by", session.supersededBy],
    ["limits", outcome === null ? limitsOf(session) : null],
    ["started", `${age(session.createdAt)} ago`],
  ];
  const lines = facts.flatMap(([name, value]) =>
    value === null ? [] : `  ${name.padEnd(13)} ${oneLine(value, LINE_LENGTH_MAX)}`,
  );
  return [
    [headline(session), ...lines].join("\n"),
    table([["ITEM", "STATE", "PROMPT"], ...items.map(itemRow)]),
    ...(session.warning === null ? [] : [plainText(session.warning).replaceAll("\n", "\n> ")]),
    ...unsettledOutput(session),
    ...(outcome?.text ? [plainText(outcome.text).replace(/^/gm, "> ")] : []),
  ].join("\n\n");
}

function limitsOf({ exits, maxTokens }: SessionDetail): string {
  return [
    `idle ${spanOf(exits.idleMs)}, blocked ${spanOf(exits.blockedMs)}, lifetime ${spanOf(exits.lifetimeMs)}`,
    `${exits.nudges} nudges, ${exits.revivals} revivals`,
    ...(maxTokens === null ? [] : [`${maxTokens} tokens`]),
  ].join(", ");
}

/** Once there is an outcome, its own text has the output of what failed. */
function unsettledOutput({ outcome, checks }: SessionDetail): string[] {
  const open = checks.filter(({ result, output }) => result !== "pass" && output !== "");
  if (outcome !== null) return [];
  return open.map((one) => `${describeResult(one)}\n${plainText(one.output).replace(/^/gm, "> ")}`);
}

function itemRow({ id, prompt, delivery, outcome }: ItemView): string[] {
  const state = outcome?.kind ?? (delivery === "queued" ? "queued" : "open");
  return [id, state, oneLine(prompt ?? "(none)", LINE_LENGTH_MAX)];
}
