import type { Replica } from "@bestir/bus";
import { isDelivered, itemIn, openItem, type Session } from "@bestir/core";
import { drainSpool, type Home, makeFolder, SessionFiles, watchFolder } from "@bestir/machine";
import { Refusal, type ReportEntry } from "@bestir/protocol";
import { Reconciler, SerialQueues } from "@bestir/runtime";
import type { RunnerParts } from "../parts.ts";

/** Only in case the watch on the folder has missed a file. */
const SPOOL_POLL_MS = 5_000;

export interface SpoolDrain {
  /** Afterwards, every report that was in the spool is in the ledger. */
  drain(): Promise<void>;
  stop(): Promise<void>;
}

/** Moves reports from the host's spool into the log. */
export async function startSpoolDrain({ context, replica }: RunnerParts): Promise<SpoolDrain> {
  const { home, log } = context;
  const queue = new SerialQueues();

  async function store(report: ReportEntry): Promise<void> {
    await replica.catchUp();
    const session = await replica.find(report.session);
    if (session?.host !== report.host || !session.itemsById.has(report.item)) {
      throw new Refusal(`Report ${report.id} is about an item that this fleet does not have.`);
    }
    await replica.append(report);
    log.info({ session: report.session, report: report.id }, "stored a spooled report");
  }
  const setAside = (problem: string): void => log.error({ problem }, "set aside a spooled report");
  const drain = (): Promise<void> => queue.run("spool", () => drainSpool(home, store, setAside));

  await makeFolder(home.spool);
  const reconciler = new Reconciler(() => drain().then(() => SPOOL_POLL_MS), log);
  const stopWatching = watchFolder(home.spool, () => reconciler.touch("spool"));
  reconciler.touch("spool");
  return {
    drain,
    stop() {
      stopWatching();
      return reconciler.stop();
    },
  };
}

/** Before a turn goes in, notes which item the agent's reports will be about from then on. */
export async function markItemGiven(
  home: Home,
  session: Session,
  messages: readonly string[],
): Promise<void> {
  // An item that only lands is never sent, so the agent first hears of it by a wake.
  const open = openItem(session);
  const item = itemIn(session, messages) ?? (open?.dispatch.landsOnly ? open : undefined);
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
