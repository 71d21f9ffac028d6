import type { Client } from "@bestir/client";
import { ALERT_AGE_MAX_MS, describeDigest, endingAlerts, inboxAlerts } from "@bestir/core";
import { type Alert, type InboxEntry, PAGE_ROWS_MAX, type SessionView } from "@bestir/protocol";

/** All that could be alerted now. It reads again only what it has been told has changed. */
export class News {
  readonly #client: Client;
  readonly #since: number;
  #inbox: InboxEntry[] = [];
  /** By top-level session. `stamp` is the same for as long as no item of it ends. */
  readonly #endings = new Map<string, { stamp: string; alerts: Alert[] }>();
  #stale = { all: false, inbox: false, sessions: new Set<string>() };

  /** Sessions that have been still since before `since` are not read. */
  constructor(client: Client, since: number) {
    this.#client = client;
    this.#since = since;
  }

  alerts(now: number): Alert[] {
    const endings = [...this.#endings.values()].flatMap(({ alerts }) => alerts);
    return [...inboxAlerts(this.#inbox, now), ...endings];
  }

  /** The digest of all that has happened since a plan began, if the alert is for its end. */
  async digestFor({ id, session }: Alert): Promise<string | null> {
    if (!this.#endings.get(session?.id ?? "")?.alerts.some((alert) => alert.id === id)) return null;
    const { agent, createdAt } = await this.#client.show(session?.id ?? "");
    return agent === "plan"
      ? describeDigest(await this.#client.digest({ since: createdAt }))
      : null;
  }

  /** With no change named, everything may have. */
  outdate(change?: { readonly sessions: string[]; readonly inbox: string[] }): void {
    this.#stale.all ||= change === undefined;
    this.#stale.inbox ||= Boolean(change?.inbox.length);
    for (const id of change?.sessions ?? []) this.#stale.sessions.add(id);
  }

  async refresh(): Promise<void> {
    const { all, inbox, sessions } = this.#stale;
    this.#stale = { all: false, inbox: false, sessions: new Set() };
    try {
      if (all || inbox) this.#inbox = await this.#client.inbox();
      const ids = all || sessions.size > PAGE_ROWS_MAX ? undefined : [...sessions];
      if (ids?.length === 0) return;
      const horizon = Math.max(this.#since, Date.now() - ALERT_AGE_MAX_MS);
      const recent = (await this.#client.list({ ids, since: horizon })).filter(
        ({ parent, lastActivityAt }) => parent === null && lastActivityAt >= horizon,
      );
      const kept = new Set(recent.map(({ id }) => id));
      for (const id of ids ?? this.#endings.keys()) if (!kept.has(id)) this.#endings.delete(id);
      for (const session of recent) await this.#readEndings(session);
    } catch (error) {
      this.outdate();
      throw error;
    }
  }

  async #readEndings({ id, status, lastActivityAt }: SessionView): Promise<void> {
    const stamp = `${status} ${lastActivityAt}`;
    if (this.#endings.get(id)?.stamp === stamp) return;
    this.#endings.set(id, { stamp, alerts: endingAlerts(await this.#client.show(id)) });
  }
}
