import type { FleetEvent } from "@bestir/client";
import { describeAgent, describeForeground, describeGit, describePr, oneLine } from "@bestir/core";
import { COMMAND_LENGTH_MAX, type TerminalEvent } from "@bestir/protocol";
import { untilInterrupted } from "../interrupted.ts";
import { complain, type OutputFlags, print } from "../output/print.ts";
import { shownPath } from "../output/terminals.ts";
import { withClient } from "../with-client.ts";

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
