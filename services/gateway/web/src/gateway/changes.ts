import { Change } from "@bestir/protocol";
import { createParser } from "eventsource-parser";
import type { Api } from "./api.ts";

/** Several heartbeats. After a laptop's sleep, a dead connection can look open for ever. */
const SILENCE_MS_MAX = 15_000;

/** Past this many unheard events, reading everything afresh is as good. */
const BATCH_LENGTH_MAX = 1_000;

/**
 * One connection's events, in batches of all that came while the caller was busy. It ends only by
 * throwing.
 */
export async function* changesFrom(api: Api, stop: AbortSignal): AsyncGenerator<Change[], never> {
  const left = new AbortController();
  const batch: Change[] = [];
  const ends: unknown[] = [];
  let onArrival = (): void => {};
  // The stream is read apart from the caller: a read gives only one chunk, however many wait.
  readEvents(api, AbortSignal.any([stop, left.signal]), (change) => {
    if (batch.length >= BATCH_LENGTH_MAX) batch.splice(0, batch.length, { type: "reset" });
    batch.push(change);
    onArrival();
  }).catch((error: unknown) => {
    ends.push(error);
    onArrival();
  });
  const wantedPast = api.wantsPast.peek();
  const unsubscribe = api.wantsPast.subscribe((wantsPast) => {
    if (wantsPast === wantedPast) return;
    batch.push({ type: "reset" });
    onArrival();
  });
  try {
    for (;;) {
      if (batch.length + ends.length === 0)
        await new Promise<void>((resolve) => (onArrival = resolve));
      // Events that are left do not matter, since the next connection begins with a reset.
      if (ends.length > 0) throw ends[0];
      yield batch.splice(0);
    }
  } finally {
    unsubscribe();
    left.abort();
  }
}

async function readEvents(
  api: Api,
  stop: AbortSignal,
  hear: (change: Change) => void,
): Promise<never> {
  const silence = new AbortController();
  const unlessSilent = async <T>(step: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS_MAX);
    return step.finally(() => clearTimeout(timer));
  };
  const parser = createParser({
    // An unknown event from a later version may mean anything, so everything is read again.
    onEvent: ({ data }) => hear(Change.safeParse(JSON.parse(data)).data ?? { type: "reset" }),
  });
  const { body } = await unlessSilent(api.events(AbortSignal.any([stop, silence.signal])));
  const reader = body?.getReader();
  const decoder = new TextDecoder();
  for (;;) {
    const chunk = reader && (await unlessSilent(reader.read()).catch(() => undefined));
    if (chunk?.value === undefined) throw new Error("The gateway does not answer.");
    parser.feed(decoder.decode(chunk.value, { stream: true }));
  }
}
