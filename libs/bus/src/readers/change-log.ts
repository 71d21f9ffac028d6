import { EventEmitter, once } from "node:events";
import { retirementSubject, type StreamPlaces } from "@bestir/protocol";
import type { Bus } from "../connection/bus.ts";
import { CONTROL, ITEMS, type StreamName, streamOf, WAKES } from "../stores/stores.ts";
import { Follower } from "./follower.ts";

/** For each stream. A reader that is further behind is told to read everything afresh. */
const KEYS_KEPT_MAX = 2_000;

type Kind = "sessions" | "terminals" | "controls";
export type Written = Record<Kind, Set<string>>;

const SOURCES: readonly (readonly [StreamName, Kind])[] = [
  [ITEMS, "sessions"],
  [WAKES, "sessions"],
  [streamOf("terminals"), "terminals"],
  [CONTROL, "controls"],
];

interface Track {
  readonly stream: string;
  readonly kind: Kind;
  readonly created: string;
  /** Writes up to here are not known. */
  floor: number;
  seq: number;
  /** The sequence of each key's latest write, oldest first. */
  readonly latest: Map<string, number>;
}

/** Which sessions and keys have been written to lately, by the streams' own sequences. */
export class ChangeLog {
  readonly #tracks: Track[] = [];
  readonly #writes = new EventEmitter().setMaxListeners(0);

  static async open(bus: Bus): Promise<ChangeLog> {
    const log = new ChangeLog();
    const manager = await bus.direct.manager();
    for (const [stream, kind] of SOURCES) {
      const { created, state } = await manager.streams.info(stream.name);
      const seq = state.last_seq;
      const track = { stream: stream.name, kind, created, floor: seq, seq, latest: new Map() };
      log.#tracks.push(track);
      await Follower.start(bus, stream, (message) => log.#note(track, message), seq);
    }
    return log;
  }

  /** The keys written after `after`, or null if they are not all known, and where that reaches. */
  since(after: StreamPlaces): { written: Written | null; places: StreamPlaces } {
    const written: Written = { sessions: new Set(), terminals: new Set(), controls: new Set() };
    const places: StreamPlaces = {};
    let isKnown = true;
    for (const { stream, kind, created, floor, seq, latest } of this.#tracks) {
      const from = after[stream]?.created === created ? after[stream].seq : -1;
      // Another wake-router may have been ahead of this one.
      places[stream] = { created, seq: Math.max(seq, from) };
      isKnown &&= from >= floor;
      if (from < seq) for (const [key, at] of latest) if (at > from) written[kind].add(key);
    }
    return { written: isKnown ? written : null, places };
  }

  /** Settles at the next write, or when the signal is aborted. */
  async nextWrite(signal: AbortSignal): Promise<void> {
    await once(this.#writes, "write", { signal }).catch(() => {});
  }

  #note(track: Track, { subject, seq }: { subject: string; seq: number }): void {
    const rest = subject.split(".").slice(2);
    const key = track.kind === "sessions" ? (rest[0] ?? "") : rest.join(".");
    track.seq = seq;
    // A mark of pruning names its sessions only in its body, so readers are told to read afresh.
    if (subject.startsWith(retirementSubject(""))) track.floor = seq;
    track.latest.delete(key);
    track.latest.set(key, seq);
    for (const [oldest, at] of track.latest) {
      if (track.latest.size <= KEYS_KEPT_MAX) break;
      track.latest.delete(oldest);
      track.floor = Math.max(track.floor, at);
    }
    this.#writes.emit("write");
  }
}
