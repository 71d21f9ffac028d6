import { ChangeLog, TerminalStore, type Written } from "@bestir/bus";
import {
  currentLaunch,
  hasEnded,
  inboxOf,
  terminalInbox,
  terminalNameIn,
  terminalView,
} from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  bucketKey,
  CHANGES_HEARTBEAT_MS,
  HALT_KEY,
  hostSubject,
  type InboxEntry,
  type RouterReply,
  SCHEDULE_KEY_PREFIX,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";

type Changed = NonNullable<RouterReply<"changes">["changed"]>;

/** Tells a caller what to read again. It costs nothing until somebody first asks. */
export function changeRequests({ bus, replica }: Context): HandlersOf<"changes" | "github-hint"> {
  const { ledger } = replica;
  const store = new TerminalStore(bus);
  let opening: Promise<ChangeLog> | null = null;
  let lastLook: { at: number; names: Promise<string> } | null = null;

  async function changeLog(): Promise<ChangeLog> {
    opening ??= ChangeLog.open(bus);
    return opening.catch((error: unknown) => {
      opening = null;
      throw error;
    });
  }

  /** A service that falls silent writes nothing, yet makes what it observed unknown. */
  function silentHosts(): Promise<string> {
    const at = performance.now();
    if (lastLook === null || at - lastLook.at > CHANGES_HEARTBEAT_MS)
      lastLook = { at, names: findSilentHosts() };
    return lastLook.names;
  }

  async function findSilentHosts(): Promise<string> {
    const keys = await store.keys();
    const hosts = [...new Set(keys.map((key) => terminalNameIn(key).host))];
    const [folding, observing] = await Promise.all([
      bus.answers("fold"),
      bus.answering("producer", hosts),
    ]);
    return folding ? derivedId("silent", ...hosts.filter((host) => !observing.has(host))) : "*";
  }

  /** A session also changes with its terminal, and with a child that it waits on. */
  async function affectedBy({ sessions, terminals, controls }: Written): Promise<Changed> {
    if (sessions.size > 0) await replica.catchUp();
    const affected = new Set(sessions);
    const plain = new Set(terminals);
    const needs: Changed["needs"] = {};
    const note = (owner: string, entries: readonly InboxEntry[]): void => {
      if (entries.length > 0) needs[owner] = entries.map(({ id }) => id);
    };
    for (const session of ledger.sessions.values()) {
      const { id, host, spec } = session;
      if (sessions.has(id) && spec.parent !== null) affected.add(spec.parent);
      const launch = plain.size > 0 ? currentLaunch(session) : null;
      if (launch && plain.delete(bucketKey(host, launch.terminal))) affected.add(id);
    }
    for (const id of affected) {
      const session = ledger.sessions.get(id);
      if (session !== undefined) note(id, inboxOf(session));
    }
    await Promise.all([...plain].map(async (key) => note(key, await dialogsOf(key))));
    return {
      sessions: [...affected],
      terminals: [...terminals],
      controls: [...controls].filter(
        (key) => key === HALT_KEY || key.startsWith(SCHEDULE_KEY_PREFIX),
      ),
      needs,
    };
  }

  async function dialogsOf(key: string): Promise<InboxEntry[]> {
    const { value } = await store.read(key);
    return value ? terminalInbox(terminalView(key, value, { session: null, watched: true })) : [];
  }

  return {
    async changes({ after }) {
      const heartbeat = AbortSignal.timeout(CHANGES_HEARTBEAT_MS);
      const [log, silent] = await Promise.all([changeLog(), silentHosts()]);
      for (;;) {
        const { written, places } = log.since(after?.places ?? {});
        const cursor = { places, silent };
        if (written === null || silent !== after?.silent) return { cursor, changed: null };
        const isNews = Object.values(written).some(({ size }) => size > 0);
        if (isNews || heartbeat.aborted) return { cursor, changed: await affectedBy(written) };
        await log.nextWrite(heartbeat);
      }
    },

    async "github-hint"(hint) {
      const terminals = await store.keys();
      const open = [...ledger.sessions.values()].filter((session) => !hasEnded(session));
      const hosts = new Set([...open, ...terminals.map(terminalNameIn)].map(({ host }) => host));
      // A host that misses it finds the same at its next poll.
      for (const host of hosts) bus.notify(hostSubject(host, "github"), hint);
      return {};
    },
  };
}
