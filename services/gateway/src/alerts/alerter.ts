import { type AlertRecord, afterTry, alertLink, nextAlert } from "@bestir/core";
import { gatewayOrigin, readGatewayAccess } from "@bestir/machine";
import { type Alert, messageOf } from "@bestir/protocol";
import { pause, Reconciler } from "@bestir/runtime";
import type { GatewayParts } from "../parts.ts";
import { channelsOf } from "./channels.ts";
import { News } from "./news.ts";
import { forgetAllBut, readRecord, saveRecord } from "./records.ts";

const FOLLOW_AGAIN_MS = 1_000;
/** A timer stands still while a laptop sleeps, so the clock is read at least this often. */
const CLOCK_CHECK_INTERVAL_MS = 30_000;

/**
 * Sends each alert once on each channel, until the function that it returns is called. It only reads
 * the fleet, so no wake can wait for it, and no channel waits for another.
 */
export async function startAlerts(
  parts: Omit<GatewayParts, "token">,
): Promise<() => Promise<void>> {
  const { client, settings, env, home, log, vitals, meters } = parts;
  const channels = channelsOf(settings, env);
  // Wakes share this process, so trouble with a file costs alerts their history and nothing more.
  const passOver = (error: unknown): null => {
    log.error({ cause: messageOf(error) }, "cannot use a record of alerts");
    return null;
  };
  await forgetAllBut(home, [...channels.keys()]).catch(passOver);
  if (channels.size === 0) return async () => {};

  const records = new Map<string, AlertRecord>();
  const saved = new Map<string, AlertRecord | null>();
  for (const channel of channels.keys()) {
    const stored = await readRecord(home, channel).catch(passOver);
    saved.set(channel, stored);
    records.set(channel, stored ?? { since: Date.now(), fates: {} });
  }
  const news = new News(client, Math.min(...[...records.values()].map(({ since }) => since)));
  const wanted = (): Alert[] =>
    news.alerts(Date.now()).filter(({ kind }) => settings.alertOn?.includes(kind) ?? true);

  /** Adds what is only worth finding out for an alert that is about to go. */
  async function completed(alert: Alert): Promise<Alert> {
    const access = await readGatewayAccess(home).catch(() => null);
    const origin = settings.gatewayOrigins?.[0] ?? (access && gatewayOrigin(access));
    const digest = settings.alertDigest ? await news.digestFor(alert).catch(() => null) : null;
    return {
      ...alert,
      ...(origin && { link: alertLink(origin, alert) }),
      ...(digest && { text: digest }),
    };
  }

  async function attempt(channel: string, record: AlertRecord, alert: Alert): Promise<void> {
    const cause = await channels
      .get(channel)?.(await completed(alert))
      .then(() => null, messageOf);
    const after = afterTry(record, wanted(), alert, cause === null, Date.now());
    records.set(channel, after);
    const result = cause === null ? "sent" : after.fates[alert.id]?.retryAt ? "failed" : "given-up";
    meters.count("alerts_total", { channel, result });
    const about = { channel, alert: alert.id, kind: alert.kind };
    if (result === "sent") log.info(about, "sent an alert");
    else if (result === "failed") log.warn({ ...about, cause }, "will retry an alert");
    else log.error({ ...about, cause }, "gave up on an alert");
  }

  const sending = new Reconciler(async (channel) => {
    const record = records.get(channel);
    if (record === undefined) return null;
    const next = nextAlert(record, wanted(), Date.now());
    const waitMs = next && Math.min(Math.max(next.dueAt - Date.now(), 0), CLOCK_CHECK_INTERVAL_MS);
    if (next && waitMs === 0) await attempt(channel, record, next.alert);
    // A disk that is full is tried again, and meanwhile memory keeps an alert from doubling.
    const latest = records.get(channel) ?? record;
    if (saved.get(channel) !== latest) await saveRecord(home, channel, latest);
    saved.set(channel, latest);
    return waitMs;
  }, log);
  const reading = new Reconciler(async () => {
    await news.refresh();
    for (const channel of channels.keys()) sending.touch(channel);
    return null;
  }, log);
  for (const channel of channels.keys()) sending.touch(channel);
  vitals.add("news", () => reading.progress(settings.stuckAfterMs));
  vitals.add("alerts", () => sending.progress(settings.stuckAfterMs));

  const stop = new AbortController();
  const follow = async (): Promise<void> => {
    for await (const change of client.changes({ signal: stop.signal })) {
      if (change.type !== "reset" && change.type !== "change") continue;
      news.outdate(change.type === "change" ? change : undefined);
      reading.touch("the fleet");
    }
  };
  const following = (async () => {
    while (!stop.signal.aborted) {
      await follow().catch((error) => log.warn({ cause: messageOf(error) }, "will follow again"));
      await pause(FOLLOW_AGAIN_MS, stop.signal);
    }
  })();

  return async () => {
    stop.abort();
    // What is being read is of no more use, and may be waiting for a service that has stopped.
    void reading.stop();
    await Promise.all([following, sending.stop()]);
  };
}
