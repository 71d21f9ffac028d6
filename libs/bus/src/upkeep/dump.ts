import {
  archiveMarkSubject,
  FORMAT_VERSION,
  retirementSubject,
  SCHEDULE_KEY_PREFIX,
  Unavailable,
} from "@bestir/protocol";
import type { JetStreamManager, StoredMsg } from "@nats-io/jetstream";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { RECENT_KEY } from "../readers/terminals.ts";
import { ARCHIVE, CLAIMS, DISK_STREAMS, ITEMS, WAKES } from "../stores/stores.ts";
import { countsOf } from "./integrity.ts";
import {
  type Checkpoint,
  MANIFEST_SUBJECT,
  newManifest,
  readManifest,
  writeManifest,
} from "./manifest.ts";
import { createDiskStores, skipTo } from "./provision.ts";

/** Only in a dump that has an archive, ahead of the logs: the places at which they ended. */
const ENDS_SUBJECT = "archive.ends";
const Ends = z.object({ ITEMS: z.number(), WAKES: z.number() });
const CUT_TRIES_MAX = 1_000;
/** The server stores one connection's writes in the order they were sent. */
const WRITES_AT_ONCE_MAX = 32;

/** A message of a disk store. Its subject says which. */
export interface DumpedMessage {
  readonly subject: string;
  readonly data: string;
}

/**
 * All that the disk stores hold, with the two logs as they were at one moment. The `control` bucket
 * is read before that moment, so that no schedule counts a run that the logs lack, and the claims
 * after it, so that no attempt has a higher epoch than its claim.
 */
export async function* dumpStores(bus: Bus): AsyncGenerator<DumpedMessage> {
  const manager = await bus.direct.manager();
  yield* (await bucketIn(manager, "control")).filter(({ subject }) => subject !== MANIFEST_SUBJECT);
  // The archive is long, so only what it gains meanwhile is read after that moment.
  const archive = { next: 1 };
  yield* archiveIn(bus, archive);
  const cut = await cutOf(manager);
  yield* archiveIn(bus, archive);
  if (archive.next > 1) yield { subject: ENDS_SUBJECT, data: JSON.stringify(cut) };
  for (const { name } of [ITEMS, WAKES]) {
    for await (const message of messagesIn(manager, name)) {
      if (message.seq > cut[name]) break;
      yield { subject: message.subject, data: message.string() };
    }
  }
  // What was read may be half of a tree whose mark lies beyond the cut.
  const refuseIfMarked = async (subjects: string, how: string): Promise<void> => {
    if ((await bus.stores.lastSeqOn(ITEMS, subjects)) <= cut.ITEMS) return;
    throw new Unavailable(`trees were being ${how} meanwhile`);
  };
  await refuseIfMarked(archiveMarkSubject("*"), "archived");
  yield* await bucketIn(manager, "claims");
  yield* await bucketIn(manager, "restore");
  await refuseIfMarked(retirementSubject("*"), "pruned");
}

/** From the place `from.next`, which it moves on. */
async function* archiveIn(bus: Bus, from: { next: number }): AsyncGenerator<DumpedMessage> {
  if ((await bus.direct.find(ARCHIVE.name)) === null) return;
  for await (const message of messagesIn(await bus.direct.manager(), ARCHIVE.name, from.next)) {
    from.next = message.seq + 1;
    yield { subject: message.subject, data: message.string() };
  }
}

/** Where both logs ended at one moment: `ITEMS` did not grow while `WAKES` was asked. */
async function cutOf(manager: JetStreamManager): Promise<{ ITEMS: number; WAKES: number }> {
  const endOf = async (name: string): Promise<number> =>
    (await manager.streams.info(name)).state.last_seq;
  for (let tries = 0; tries < CUT_TRIES_MAX; tries++) {
    const cut = { ITEMS: await endOf(ITEMS.name), WAKES: await endOf(WAKES.name) };
    if (cut.ITEMS === (await endOf(ITEMS.name))) return cut;
  }
  throw new Unavailable(`${ITEMS.name} was never still for long enough`);
}

/** Each is asked for from the leader, so the end is the server's word and never a silence. */
async function* messagesIn(
  manager: JetStreamManager,
  stream: string,
  first: number = 1,
): AsyncGenerator<StoredMsg> {
  for (let seq = first; ; ) {
    const next = { seq, next_by_subj: ">" };
    const message = await manager.streams.getMessage(stream, next);
    if (message === null) return;
    yield message;
    seq = message.seq + 1;
  }
}

async function bucketIn(manager: JetStreamManager, bucket: string): Promise<DumpedMessage[]> {
  const values = new Map<string, string>();
  for await (const message of messagesIn(manager, `KV_${bucket}`)) {
    if (message.header?.get("KV-Operation")) values.delete(message.subject);
    else values.set(message.subject, message.string());
  }
  return [...values].map(([subject, data]) => ({ subject, data }));
}

/** Whether the bus has sessions, schedules or terminals that a restore would take the place of. */
export async function holdsLiveData(bus: Bus): Promise<boolean> {
  if ((await readManifest(bus))?.manifest.restoring) return false;
  const holds = async (stream: string, filter: string): Promise<boolean> => {
    const subjects = Object.keys((await bus.direct.find(stream, filter))?.state.subjects ?? {});
    return subjects.some((subject) => subject !== `$KV.restore.${RECENT_KEY}`);
  };
  const answers = await Promise.all([
    holds(ITEMS.name, ITEMS.subjects),
    holds(WAKES.name, WAKES.subjects),
    holds("KV_control", `$KV.control.${SCHEDULE_KEY_PREFIX}>`),
    holds("KV_restore", ">"),
  ]);
  return answers.includes(true);
}

export function isStoredSubject(subject: string): boolean {
  const isStored = DISK_STREAMS.some(({ subjects }) => subject.startsWith(subjects.slice(0, -1)));
  return isStored && subject !== MANIFEST_SUBJECT && !/\s/.test(subject);
}

/** Fills a bus that holds no live data. No service will use it until the last message is in. */
export async function loadStores(bus: Bus, messages: AsyncIterable<DumpedMessage>): Promise<void> {
  await createDiskStores(bus);
  await writeManifest(bus, { v: FORMAT_VERSION, restoring: true });
  await clearStores(bus);
  const ofEmptyLogs = async (): Promise<Checkpoint> => ({
    mark: 0,
    ITEMS: { end: (await bus.stores.endOf(ITEMS)).streamSeq, kept: 0 },
    WAKES: { end: (await bus.stores.endOf(WAKES)).streamSeq, kept: 0 },
  });
  let checkpoint = await ofEmptyLogs();
  const buckets = { [CLAIMS.name]: await countsOf(bus, CLAIMS) };
  const client = bus.direct.client;
  const batch: DumpedMessage[] = [];
  const flush = (): Promise<unknown> =>
    Promise.all(batch.splice(0).map(({ subject, data }) => client.publish(subject, data)));
  for await (const message of messages) {
    if (message.subject === ENDS_SUBJECT) {
      const ends = Ends.parse(JSON.parse(message.data));
      for (const log of [ITEMS, WAKES]) await skipTo(bus, log, ends[log.name]);
      checkpoint = await ofEmptyLogs();
    } else if (batch.push(message) >= WRITES_AT_ONCE_MAX) await flush();
  }
  await flush();
  await writeManifest(bus, newManifest({ checkpoint, buckets }));
}

/** Removes what an unfinished restore, or a fleet that never had work, has left. */
async function clearStores(bus: Bus): Promise<void> {
  const { streams } = await bus.direct.manager();
  // The manifest has just been written, so it is the one message that is kept.
  for (const { name } of DISK_STREAMS) {
    await streams.purge(name, name === "KV_control" ? { keep: 1 } : undefined);
  }
}
