// The commands for plain terminals, and for what has happened in all terminals.
import type { FleetEvent, OpenOptions } from "@bestir/client";
import { describeAgent, describeForeground, describeGit, describePr, oneLine } from "@bestir/core";
import {
  COMMAND_LENGTH_MAX,
  NAME_LENGTH_MAX,
  Refusal,
  type TerminalEvent,
  type TerminalView,
} from "@bestir/protocol";
import type { Command } from "commander";
import { untilInterrupted } from "../exit.ts";
import { command, keyOption, ONE_VALUE } from "../flags.ts";
import { shownPath, terminalTable } from "../output/fleet.ts";
import { age, complain, type OutputFlags, print, table } from "../output/print.ts";
import { startIfNeeded, withClient } from "../with-client.ts";
import { attach, requireTerminalToAttach } from "./screens.ts";

const TERMINAL_ID = "a terminal's id, or a unique prefix of it";

export function addTerminalCommands(program: Command): void {
  const group = program.command("term").description("open, list, put to sleep and wake shells");

  command(group, "new", "open a shell that outlives this command, restarts and reboots")
    .option("--cwd <folder>", "where it starts (default: here)")
    .option("--shell <shell>", "bash, zsh or fish; others report less (default: $SHELL)")
    .option("--host <host>", "the host that runs it (default: this one)")
    .option("--attach", "join it")
    .addOption(keyOption())
    .action(open);
  command(group, "type", "type a line into a terminal, and press Enter")
    .argument("<id>", TERMINAL_ID)
    .argument("<text>", "the line; put -- before one that begins with a dash")
    .option("--force", "even into a dialog, or after a person's half-typed line")
    .action(type);
  command(
    group,
    "ls",
    "list every terminal with its folder, branch, pull request and agent",
  ).action(list);
  command(group, "sleep", "end a terminal's processes, and remember its folder and conversation")
    .argument("<id>", TERMINAL_ID)
    .action(sleep);
  command(group, "wake", "start its shell again, and resume the agent that was alive in it")
    .argument("<id>", TERMINAL_ID)
    .option("--most-recent", "resume the folder's newest conversation instead, whoever's it is")
    .action(wake);
  command(group, "close", "end a terminal's processes, and forget it")
    .argument("<id>", TERMINAL_ID)
    .action(close);

  program
    .command("watch")
    .description("show sessions and terminals live; q leaves")
    .option("--json", "print a line of JSON at each change")
    .action(async (flags) => (await import("./watch.ts")).watch(flags));
  command(program, "recent", "list the repositories and agent commands last used").action(recent);
  program
    .command("events")
    .description("print what hosts have observed of their terminals")
    .option("--follow", "print each new frame, until interrupted")
    .option("--replay", "with --follow: begin with the frames that the bus still holds")
    .option("--json", `${ONE_VALUE}; with --follow, one for each frame`)
    .action(events);
}

async function open(flags: OutputFlags & OpenOptions & { attach?: boolean }): Promise<void> {
  if (flags.attach) requireTerminalToAttach();
  const opened = await withClient((client) => client.terminals.open(flags), startIfNeeded);
  const { id, state, snapshot } = opened;
  if (state === "exited") {
    throw new Refusal(`The shell of terminal ${id} exited at once. See \`bestir screen ${id}\`.`);
  }
  const hint = flags.attach ? "" : ` Join it with \`bestir attach ${id}\`.`;
  print(flags, opened, () => `Opened terminal ${id} in ${shownPath(snapshot.cwd)}.${hint}`);
  if (flags.attach) await attach(id);
}

async function type(
  id: string,
  text: string,
  flags: OutputFlags & { force?: boolean },
): Promise<void> {
  print(flags, await withClient((client) => client.terminals.type(id, text, flags)), () => "");
}

async function list(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.terminals.list()), (terminals) =>
    terminals.length === 0
      ? "No terminals yet. Open one: bestir term new"
      : terminalTable(terminals),
  );
}

async function sleep(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.terminals.sleep(id)), (terminal) => {
    const target = terminal.restoreTarget;
    const wakes = target.kind === "exact" ? `resumes its ${target.agent.kind}` : "gives a shell";
    return `Terminal ${terminal.id} is asleep. \`bestir term wake ${terminal.id}\` ${wakes}.`;
  });
}

async function wake(id: string, flags: OutputFlags & { mostRecent?: boolean }): Promise<void> {
  const woken = await withClient((client) => client.terminals.wake(id, flags));
  if (woken.state !== "active") {
    throw new Refusal(
      `Terminal ${woken.id} was started, but is ${woken.state}. See \`bestir screen ${woken.id}\`.`,
    );
  }
  print(flags, woken, describeWoken);
}

function describeWoken({ id, snapshot: { cwd, agent } }: TerminalView): string {
  const running = agent === null ? "" : `, with ${agent.kind} in it`;
  return `Terminal ${id} is awake in ${shownPath(cwd)}${running}.`;
}

async function close(id: string, flags: OutputFlags): Promise<void> {
  const closed = await withClient((client) => client.terminals.close(id));
  print(flags, closed, () => `Closed terminal ${closed.id}.`);
}

async function recent(flags: OutputFlags): Promise<void> {
  const { repos, agents } = await withClient((client) => client.terminals.recent());
  print(flags, { repos, agents }, () => {
    const lists = [
      [
        ["AGE", "REPOSITORY", "HOST", "FOLDER"],
        ...repos.map(({ at, name, host, root }) => [
          age(at),
          oneLine(name, NAME_LENGTH_MAX),
          host,
          shownPath(root),
        ]),
      ],
      [
        ["AGE", "AGENT COMMAND"],
        ...agents.map(({ at, command }) => [age(at), oneLine(command, COMMAND_LENGTH_MAX)]),
      ],
    ];
    const tables = lists.filter((rows) => rows.length > 1).map(table);
    return tables.join("\n\n") || "No terminal has been in a repository or run an agent yet.";
  });
}

async function events(flags: OutputFlags & { follow?: boolean; replay?: boolean }): Promise<void> {
  const { follow = false, replay = !follow } = flags;
  const followUntil = follow ? untilInterrupted().signal : null;
  const held: FleetEvent[] = [];
  await withClient((client) =>
    client.terminals.events({ replay, followUntil, onTrouble: complain }, (event) => {
      if (follow) print(flags, event, describeFrame);
      else held.push(event);
    }),
  );
  if (!follow) print(flags, held, () => held.map(describeFrame).join("\n") || "No events yet.");
}

function describeFrame(frame: FleetEvent): string {
  const time = new Date(frame.at).toTimeString().slice(0, "00:00:00".length);
  const phase = frame.phase === "end" ? frame.reason : frame.phase;
  const said = frame.phase === "gap" ? [] : frame.events.map(describeEvent);
  return `${time} ${frame.host}.${frame.terminal} #${frame.seq} ${phase}  ${said.join(", ")}`.trimEnd();
}

function describeEvent(event: TerminalEvent): string {
  switch (event.kind) {
    case "cwd":
      return `cwd ${shownPath(event.cwd)}`;
    case "git":
      return `git ${describeGit(event.git, event.error)}`;
    case "pr":
      return `pr ${event.pr.kind === "ok" || event.pr.kind === "unavailable" ? describePr(event.pr) : event.pr.kind}`;
    case "foreground":
      return `foreground ${event.foreground ? describeForeground(event.foreground) : "unknown"}`;
    case "agent":
      if (event.agent === "unknown") return "agent unknown";
      return `agent ${event.agent.value ? describeAgent(event.agent.value) : "none"}`;
    case "commandRun":
      return `${event.replayed ? "had run" : "ran"} ${oneLine(event.command, COMMAND_LENGTH_MAX)}`;
  }
}
