import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function down(flags: OutputFlags & { all?: boolean }): Promise<void> {
  const result = await withClient((client) => client.stack.down(flags));
  print(flags, result, ({ stopped, terminals }) => {
    const done =
      stopped.length === 0 ? "No service was running." : `Stopped ${stopped.join(", ")}.`;
    if (terminals === 0) return done;
    const left = terminals === 1 ? "1 terminal keeps" : `${terminals ?? "The"} terminals keep`;
    return `${done} ${left} running; \`bestir down --all\` ends them too.`;
  });
}
