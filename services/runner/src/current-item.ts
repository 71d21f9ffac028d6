import type { Session } from "@bestir/core";
import { type Home, SessionFiles } from "@bestir/host";

/** Before a turn goes in, notes which item the agent's reports will be about from then on. */
export async function markItemGiven(
  home: Home,
  session: Session,
  messages: readonly string[],
): Promise<void> {
  for (const [position, { id }] of session.items.entries()) {
    if (messages.includes(id)) await new SessionFiles(home, session.id).markItemGiven(position, id);
  }
}
