import { salvageStores } from "@bestir/bus";
import { Home } from "@bestir/machine";
import { refuseIfRunning, refuseSessions, withBusAlone } from "../backup/with-bus.ts";
import { type OutputFlags, print } from "../output/print.ts";

export async function salvage(flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  await refuseSessions(home, "salvage the stores");
  const salvaged = await withBusAlone(home, async (bus) => {
    await refuseIfRunning(bus, home, "salvage");
    return salvageStores(bus, home);
  });
  print(flags, salvaged, ({ stores, aborted }) => {
    if (stores.length === 0) return "Nothing has been lost, so nothing was changed.";
    return [
      `Kept what is left of ${stores.join(" and ")}.`,
      aborted.length > 0 &&
        `Aborted ${aborted.join(", ")}, which may have finished already. \`bestir send\` reopens a session.`,
      stores.includes("KV_control") &&
        "Check the halt, the schedules and the hosts: some may be gone.",
      "`bestir up --detach` starts the fleet.",
    ]
      .filter(Boolean)
      .join("\n");
  });
}
