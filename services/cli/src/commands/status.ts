import type { StackStatus } from "@bestir/client";
import { oneLine, outageText } from "@bestir/core";
import { serviceFindings } from "../doctor/services.ts";
import { type OutputFlags, print, table } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const SET_ASIDE_SHOWN_MAX = 5;
const OUTAGES_SHOWN_MAX = 5;
const LINE_LENGTH_MAX = 600;

export async function status(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.stack.status()), describe);
}

function describe(status: StackStatus): string {
  const { services, setAside } = status;
  const outages = status.outages.slice(-OUTAGES_SHOWN_MAX).map((outage) => {
    const when = new Date(outage.at).toLocaleString("sv");
    return oneLine(`Outage at ${when}: ${outage.part} ${outageText(outage)}`, LINE_LENGTH_MAX);
  });
  if (services.length === 0) {
    return ["Bestir is not running. Start it with `bestir up --detach`.", ...outages].join("\n");
  }
  const rows = services.map(({ name, pid, version, commit }) => [
    name,
    String(pid ?? "outside"),
    oneLine(version, LINE_LENGTH_MAX),
    oneLine(commit ?? "", LINE_LENGTH_MAX),
  ]);
  const lines = [table([["SERVICE", "PID", "VERSION", "COMMIT"], ...rows]), ...outages];
  for (const { check, detail, fix } of serviceFindings(status)) {
    const about = check === "services" ? "" : `${check}: `;
    if (fix !== null && check !== "restarts")
      lines.push(`${about}${oneLine(detail, LINE_LENGTH_MAX)} ${fix}`);
  }
  for (const { stream, seq, subject, reason } of (setAside ?? []).slice(-SET_ASIDE_SHOWN_MAX)) {
    lines.push(
      oneLine(`Set aside: ${stream} message ${seq} on ${subject}: ${reason}`, LINE_LENGTH_MAX),
    );
  }
  return lines.join("\n");
}
