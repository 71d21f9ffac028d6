import { Home } from "@bestir/machine";
import { installUnits, startStack, uninstallUnits } from "@bestir/stack";
import { type OutputFlags, print, tell } from "../output/print.ts";

export async function service(action: "install" | "uninstall", flags: OutputFlags): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  const change = await (action === "install" ? installUnits : uninstallUnits)(home, env);
  if (action === "install") await startStack({ home, env, progress: tell });
  print(flags, change, ({ manager, files, environmentFile }) => {
    if (action === "install") {
      return `Bestir is up under ${manager}, and comes back after a reboot. Its services read their variables from ${environmentFile}.`;
    }
    return files.length === 0
      ? `Bestir has no ${manager} units.`
      : `Stopped Bestir and removed its ${manager} units. \`bestir up --detach\` runs it without them.`;
  });
  if (change.warning !== null) tell(change.warning);
}
