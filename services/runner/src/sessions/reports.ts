import type { Replica } from "@bestir/bus";
import { isDelivered, itemIn, openItem, type Session } from "@bestir/core";
import { type Home, makeFolder, SessionFiles, Spool, watchFolder } from "@bestir/machine";
import { Refusal, type ReportEntry } from "@bestir/protocol";
import { type Logger, Reconciler, SerialQueues } from "@bestir/runtime";

/** Only in case the watch on the folder has missed a file. */
const SPOOL_POLL_MS = 5_000;

/** Moves reports from the host's spool into the log. */
export class SpoolDrain {
  readonly #queue = new SerialQueues();
  readonly #spool: Spool;
  readonly #replica: Replica;
  readonly #log: Logger;
  readonly #reconciler: Reconciler;
  readonly #stopWatching: () => void;

  static async start(home: Home, replica: Replica, log: Logger): Promise<SpoolDrain> {
    await makeFolder(home.spool);
    return new SpoolDrain(home, replica, log);
  }

  private constructor(home: Home, replica: Replica, log: Logger) {
    this.#spool = new Spool(home);
    this.#replica = replica;
    this.#log = log;
    this.#reconciler = new Reconciler(() => this.drain().then(() => SPOOL_POLL_MS), log);
    this.#stopWatching = watchFolder(home.spool, () => this.#reconciler.touch("spool"));
    this.#reconciler.touch("spool");
  }

  /** Afterwards, every report that was in the spool is in the ledger. */
  drain(): Promise<void> {
    return this.#queue.run("spool", () =>
      this.#spool.drain(
        (report) => this.#store(report),
        (problem) => this.#log.error({ problem }, "set aside a spooled report"),
      ),
    );
  }

  stop(): Promise<void> {
    this.#stopWatching();
    return this.#reconciler.stop();
  }

  async #store(report: ReportEntry): Promise<void> {
    await this.#replica.catchUp();
    const session = await this.#replica.find(report.session);
    if (session?.host !== report.host || !session.itemsById.has(report.item)) {
      throw new Refusal(`Report ${report.id} is about an item that this fleet does not have.`);
    }
    await this.#replica.append(report);
    this.#log.info({ session: report.session, report: report.id }, "stored a spooled report");
  }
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
