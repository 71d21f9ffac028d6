import type { OpenOptions } from "@bestir/client";
import { Refusal, type TerminalView } from "@bestir/protocol";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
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
