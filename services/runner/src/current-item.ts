import type { Replica } from "@bestir/bus";
import { isDelivered, itemIn, type Session } from "@bestir/core";
import { type Home, SessionFiles } from "@bestir/machine";

/** Before a turn goes in, notes which item the agent's reports will be about from then on. */
export async function markItemGiven(
  home: Home,
  session: Session,
  messages: readonly string[],
): Promise<void> {
  const item = itemIn(session, messages);
  if (item) await new SessionFiles(home, session.id).markItemGiven(item.position, item.id);
}

/** After a restore, the host may have noted items that the log no longer has, or none at all. */
export async function alignItemsGiven(
  home: Home,
  replica: Replica,
  session: Session,
): Promise<void> {
  const files = new SessionFiles(home, session.id);
  const noted = await files.itemsGiven();
  const isUnknown = (item: string): boolean => !session.itemsById.has(item);
  // An item is stored before it is noted, so one that is unknown even then is no newer one.
  if (noted.some(isUnknown)) await replica.catchUp();
  for (const item of noted.filter(isUnknown)) await files.unmarkItem(item);
  const given = session.items.findLast(({ id }) => isDelivered(session, id));
  if (given !== undefined && !noted.includes(given.id))
    await markItemGiven(home, session, [given.id]);
}
