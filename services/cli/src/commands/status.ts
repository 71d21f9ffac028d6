import type { StackStatus } from "@bestir/client";
import { oneLine } from "@bestir/core";
import { type OutputFlags, print } from "../output/print.ts";
import { table } from "../output/table.ts";
import { withClient } from "../with-client.ts";

const SET_ASIDE_SHOWN_MAX = 5;
const LINE_LENGTH_MAX = 240;

export async function status(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.stack.status()), describe);
}

function describe({ home, services, missing, stuck, setAside }: StackStatus): string {
  if (services.length === 0) return "Bestir is not running. Start it with `bestir up --detach`.";
  const rows = services.map(({ name, pid, version }) => [name, String(pid ?? "outside"), version]);
  const lines = [table([["SERVICE", "PID", "VERSION"], ...rows])];
  if (missing.length > 0) {
    lines.push(
      `Not running: ${missing.join(", ")}. \`bestir up --detach\` starts what is missing.`,
    );
  }
  if (stuck.length > 0) {
    lines.push(
      `Alive but not answering: ${stuck.join(", ")}. See ${home}/logs, then run \`bestir down\` and \`bestir up --detach\`.`,
    );
  }
  for (const { stream, seq, subject, reason } of (setAside ?? []).slice(-SET_ASIDE_SHOWN_MAX)) {
    lines.push(
      oneLine(`Set aside: ${stream} message ${seq} on ${subject}: ${reason}`, LINE_LENGTH_MAX),
    );
  }
  return lines.join("\n");
}
