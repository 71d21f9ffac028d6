import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type WakeView } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { age, styledState } from "../output/style.ts";
import { table } from "../output/table.ts";
import { withClient } from "../with-client.ts";

export async function wakes(id: string | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.wakes(id)), (all) =>
    all.length === 0
      ? "No wakes yet."
      : table([["WAKE", "TO", "ABOUT", "KIND", "STATE", "VIA", "AGE", "REASON"], ...all.map(row)]),
  );
}

export async function retry(id: string, flags: OutputFlags): Promise<void> {
  const retried = await withClient((client) => client.retry(id));
  print(flags, retried, ({ wakes: ids }) => `Sending again: ${ids.join(", ")}.`);
}

function row({ id, sessionName, about, kind, state, via, at, reason }: WakeView): string[] {
  const names = [sessionName, about.name].map((name) => oneLine(name, NAME_LENGTH_MAX));
  return [id, ...names, kind, styledState(state), via ?? "-", age(at), reason ?? ""];
}
