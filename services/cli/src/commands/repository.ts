// `bestir init` and `bestir trust`.
import { plainText } from "@bestir/core";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function init(flags: OutputFlags): Promise<void> {
  print(
    flags,
    await withClient((client) => client.init()),
    ({ path, text }) =>
      `${plainText(text)}\nWrote ${plainText(path)}. Correct it, then run \`bestir trust\`. Until then, work in a worktree of this repository is refused.`,
  );
}

export async function trust(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.trust()), ({ path, settings }) => {
    // As JSON, so that no character of a command is hidden from the person who trusts it.
    const lines = Object.entries(settings).map(
      ([key, value]) => `  ${key} = ${JSON.stringify(value)}`,
    );
    return plainText(
      lines.length === 0
        ? `${path} sets nothing, and that is now trusted.`
        : [`Trusted ${path}, until it changes:`, ...lines].join("\n"),
    );
  });
}
