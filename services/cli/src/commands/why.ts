import { labelOf } from "@bestir/core";
import type { Explanation } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { styledState } from "../output/style.ts";
import { table } from "../output/table.ts";
import { withClient } from "../with-client.ts";

export async function why(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.why(id)), describe);
}

function describe({ name, session, status, trail, conclusion, remedy }: Explanation): string {
  return [
    `${labelOf(name, session)}: ${styledState(status)}`,
    table(trail.map(({ at, step, detail }) => [timeOf(at), step, detail])),
    remedy === null ? conclusion : `${conclusion}\nWhat to do: ${remedy}`,
  ].join("\n\n");
}

function timeOf(at: number): string {
  const time = { hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false } as const;
  const date = { month: "short", day: "numeric" } as const;
  return new Date(at).toLocaleString("en-GB", { ...date, ...time, fractionalSecondDigits: 3 });
}
