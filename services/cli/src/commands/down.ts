import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function down(flags: OutputFlags & { all?: boolean }): Promise<void> {
  const result = await withClient((client) => client.stack.down(flags));
  print(flags, result, ({ stopped, terminals }) => {
    const done =
      stopped.length === 0 ? "No service was running." : `Stopped ${stopped.join(", ")}.`;
    if (terminals === 0) return done;
    if (terminals === 1) return `${done} 1 terminal keeps running; \`bestir down --all\` ends it.`;
    return `${done} ${terminals ?? "The"} terminals keep running; \`bestir down --all\` ends them.`;
  });
}
