import { labelOf } from "@bestir/core";
import { PtyClient, SessionFiles } from "@bestir/host";
import { Refusal } from "@bestir/protocol";
import { findTerminal } from "../find-terminal.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function screen(id: string, flags: OutputFlags): Promise<void> {
  const shown = await withClient(async (client) => {
    const pty = await PtyClient.connect(client.home);
    try {
      for (;;) {
        const found = await findTerminal(client, pty, id);
        if (found.terminal === null) {
          const { name, id: session } = found.session;
          const text = await new SessionFiles(client.home, session).lastScreen();
          if (text !== null) return { text, live: false };
          throw new Refusal(`${labelOf(name, session)} has had no terminal. See \`bestir show\`.`);
        }
        const { id: terminal, exit } = found.terminal;
        const reply = await pty.call("screen", { terminal }).catch((error: unknown) => {
          // It was released in the meantime, so its last screen has been saved.
          if (pty.terminals.has(terminal)) throw error;
        });
        if (reply !== undefined) return { text: reply.text, live: exit === null };
      }
    } finally {
      pty.close();
    }
  });
  print(flags, shown, ({ text }) => text);
}
