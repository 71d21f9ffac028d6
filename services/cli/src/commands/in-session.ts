// The commands with which an agent speaks for its own session: report, await, next and mcp.
import { parseDuration, plainText } from "@bestir/core";
import {
  type Handout,
  messageOf,
  ReportKind,
  WAIT_HELP,
  WAIT_KIND_NAMES,
  WAIT_KINDS,
  type WaitKindName,
  type WaitRequest,
  waitForm,
} from "@bestir/protocol";
import { Argument, type Command } from "commander";
import { EXIT, UsageError, untilInterrupted } from "../exit.ts";
import { command, count, duration, FROM_FILE, ID, keyOption } from "../flags.ts";
import { complain, type OutputFlags, print } from "../output/print.ts";
import { readText, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export function addSessionCommands(program: Command): void {
  command(program, "report", "say how this session's open item went")
    .addArgument(new Argument("<kind>", "how it went").choices([...ReportKind.options, "complete"]))
    .argument("[text...]", "what the parent is told, or - to read it from standard input")
    .option("--file <path>", FROM_FILE)
    .option("--detach", "be done although children are at work; they run on unheard")
    .allowUnknownOption()
    .action(report);
  command(program, "await", "store a wait that will wake this session, and return at once")
    .addArgument(new Argument("[kind]", WAIT_HELP.kind).choices(WAIT_KIND_NAMES))
    .argument("[value]", WAIT_HELP.value)
    .option("--all", "hold the children's results for one wake, unless one fails or blocks")
    .option("--timeout <duration>", "wake it anyway after this long (default: 24h)", duration)
    .addOption(keyOption())
    .action(arm);
  command(program, "next", "fetch a pull session's items and wakes; they repeat until acknowledged")
    .argument("[id]", `${ID} (default: $BESTIR_SESSION)`)
    .option("--ack <delivery>", "first acknowledge this delivery", count)
    .option("--wait", "block until there is something")
    .option("--timeout <duration>", "with --wait, give up with exit code 124", duration)
    .action(next);
  program
    .command("mcp")
    .description("run an MCP server on standard input and output")
    .option("--session <name>", "supervise as this pull session, also after a restart")
    .action(mcp);
}

async function report(
  word: ReportKind | "complete",
  words: string[],
  flags: OutputFlags & { file?: string; detach?: boolean },
): Promise<void> {
  const kind = word === "complete" ? "done" : word;
  const text = await readText("report", textIn(words), flags.file);
  const result = await withClient((client) => client.report(kind, text ?? "", flags));
  print(flags, result, ({ spooled, checking }) => {
    if (spooled) {
      return `Reported ${kind}. It is saved on this host and will be passed on when the bus is back; do not repeat it.`;
    }
    return checking
      ? "Reported done, which stands once its checks pass. End your turn: if one fails, you will be woken with its output."
      : `Reported ${kind}.`;
  });
}

const USAGE = `Await one of: ${WAIT_KIND_NAMES.map(waitForm).join(", ")}.`;

async function arm(
  kind: WaitKindName | undefined,
  value: string | undefined,
  flags: OutputFlags & { all?: boolean; timeout?: number; key?: string },
): Promise<void> {
  if ((kind === undefined) !== Boolean(flags.all)) throw new UsageError(USAGE);
  const on = requestFor(kind ?? "children", value);
  const wait = await withClient((client) => client.await(on, flags.timeout, { key: flags.key }));
  print(flags, wait, ({ description, deadline }) => {
    const latest = new Date(deadline).toISOString();
    return `Waiting for ${description}. End your turn: you will be woken, by ${latest} at the latest.`;
  });
}

function requestFor(name: WaitKindName, value: string | undefined): WaitRequest {
  const kind = WAIT_KINDS[name];
  if (kind.value !== undefined && !value) throw new UsageError(USAGE);
  if (kind.value === undefined && value !== undefined) {
    throw new UsageError(`await ${name} takes no value: it wakes you when ${kind.help}.`);
  }
  try {
    return kind.parse({ value: value ?? "", cwd: ".", parseDuration });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

interface NextFlags extends OutputFlags {
  readonly ack?: number;
  readonly wait?: boolean;
  readonly timeout?: number;
}

async function next(id: string | undefined, flags: NextFlags): Promise<void> {
  const waitMs = flags.timeout ?? (flags.wait ? Infinity : 0);
  const handout = await withClient(async (client) => {
    if (flags.ack !== undefined) await client.acknowledge(id ?? null, flags.ack);
    return client.next(id ?? null, waitMs);
  });
  print(flags, handout, describeNext);
  if (waitMs > 0 && handout.delivery === null) {
    process.exitCode = handout.ended ? EXIT.refused : EXIT.timeout;
  }
}

function describeNext({ session, delivery, text, ended }: Handout): string {
  if (delivery === null) return ended ? "The session has ended." : "Nothing new.";
  return `${plainText(text ?? "")}\n\nWhen you have it, acknowledge it: bestir next ${session} --ack ${delivery}`;
}

async function mcp({ session }: { session?: string }): Promise<void> {
  const { serveMcp } = await import("@bestir/mcp");
  await serveMcp(session, untilInterrupted(), complain);
}
