import { byUrgency, dialogWordsOn, terminalInbox } from "@bestir/core";
import type { InboxEntry, TerminalView } from "@bestir/protocol";
import type { Connection } from "./connection.ts";
import { readScreen } from "./screens.ts";

/** All that needs a person, most urgent first. */
export async function readInbox(
  connection: Connection,
  terminals: Promise<TerminalView[]>,
): Promise<InboxEntry[]> {
  const [entries, views] = await Promise.all([connection.call("inbox", {}), terminals]);
  // What a plain terminal shows is stored nowhere, so its dialog's words are read from its screen.
  const withWords = async (entry: InboxEntry): Promise<InboxEntry> => {
    const screen = await readScreen(connection, `${entry.host}.${entry.terminal}`).catch(
      () => null,
    );
    return { ...entry, text: `${entry.text}\n${dialogWordsOn(screen?.text ?? "")}`.trimEnd() };
  };
  return [...entries, ...(await Promise.all(views.flatMap(terminalInbox).map(withWords)))].sort(
    byUrgency,
  );
}
