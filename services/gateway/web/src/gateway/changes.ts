import { Change } from "@bestir/protocol";
import { createParser } from "eventsource-parser";
import type { Api } from "./api.ts";

/** Several heartbeats. After a laptop's sleep, a dead connection can look open for ever. */
const SILENCE_MS_MAX = 15_000;

/**
 * One connection's events, in batches of all that came while the caller was busy. It ends only by
 * throwing.
 */
export async function* changesFrom(api: Api, stop: AbortSignal): AsyncGenerator<Change[], never> {
  const left = new AbortController();
  const unlessSilent = async <T>(step: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => left.abort(), SILENCE_MS_MAX);
    return step.finally(() => clearTimeout(timer));
  };
  const batch: Change[] = [];
  const parser = createParser({
    // An unknown event from a later version may mean anything, so everything is read again.
    onEvent: ({ data }) => batch.push(Change.safeParse(JSON.parse(data)).data ?? { type: "reset" }),
  });
  try {
    const { body } = await unlessSilent(api.events(AbortSignal.any([stop, left.signal])));
    const reader = body?.getReader();
    const decoder = new TextDecoder();
    for (;;) {
      const chunk = reader && (await unlessSilent(reader.read()).catch(() => undefined));
      if (chunk?.value === undefined) throw new Error("The gateway does not answer.");
      parser.feed(decoder.decode(chunk.value, { stream: true }));
      if (batch.length > 0) yield batch.splice(0);
    }
  } finally {
    left.abort();
  }
}
