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
import { UsageError, untilInterrupted } from "../exit.ts";
import { complain, type OutputFlags, print } from "../output/print.ts";
import { age } from "../output/style.ts";
import { table } from "../output/table.ts";
import { shownPath, terminalTable } from "../output/terminals.ts";
import { startIfNeeded, withClient } from "../with-client.ts";

export async function open(flags: OutputFlags & OpenOptions & { attach?: boolean }): Promise<void> {
  if (flags.attach && !process.stdin.isTTY) {
    throw new UsageError("--attach needs a terminal. Leave it out, and attach later.");
  }
  const options = { env: process.env, start: startIfNeeded };
  const opened = await withClient((client) => client.terminals.open(flags), options);
  const { id, state, snapshot } = opened;
  if (state === "exited") {
    throw new Refusal(`The shell of terminal ${id} exited at once. See \`bestir screen ${id}\`.`);
  }
  const hint = flags.attach ? "" : ` Join it with \`bestir attach ${id}\`.`;
  print(flags, opened, () => `Opened terminal ${id} in ${shownPath(snapshot.cwd)}.${hint}`);
  if (flags.attach) await (await import("./attach.ts")).attach(id);
}

export async function type(
  id: string,
  text: string,
  flags: OutputFlags & { force?: boolean },
): Promise<void> {
  print(flags, await withClient((client) => client.terminals.type(id, text, flags)), () => "");
}

export async function list(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.terminals.list()), (terminals) =>
    terminals.length === 0
      ? "No terminals yet. Open one: bestir term new"
      : terminalTable(terminals),
  );
}

export async function sleep(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.terminals.sleep(id)), (terminal) => {
    const target = terminal.restoreTarget;
    const wakes = target.kind === "exact" ? `resumes its ${target.agent.kind}` : "gives a shell";
    return `Terminal ${terminal.id} is asleep. \`bestir term wake ${terminal.id}\` ${wakes}.`;
  });
}

export async function wake(
  id: string,
  flags: OutputFlags & { mostRecent?: boolean },
): Promise<void> {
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

export async function close(id: string, flags: OutputFlags): Promise<void> {
  const closed = await withClient((client) => client.terminals.close(id));
  print(flags, closed, () => `Closed terminal ${closed.id}.`);
}

export async function recent(flags: OutputFlags): Promise<void> {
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

export async function events(
  flags: OutputFlags & { follow?: boolean; replay?: boolean },
): Promise<void> {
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
