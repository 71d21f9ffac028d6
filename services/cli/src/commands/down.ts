import { Home } from "@bestir/host";
import { type OutputFlags, print } from "../output/print.ts";
import { stopStack } from "../stack/stop.ts";

export async function down(flags: OutputFlags & { all?: boolean }): Promise<void> {
  const result = await stopStack(Home.of(process.env), { all: flags.all ?? false });
  print(flags, result, ({ stopped, terminals }) => {
    const done =
      stopped.length === 0 ? "No service was running." : `Stopped ${stopped.join(", ")}.`;
    if (terminals === 0) return done;
    const left = terminals === 1 ? "1 terminal keeps" : `${terminals ?? "The"} terminals keep`;
    return `${done} ${left} running; \`bestir down --all\` ends them too.`;
  });
}
