import { createReadStream } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { listFolder } from "@bestir/machine";
import * as z from "zod";
import { actualEnvironment } from "../actual-environment.ts";
import { parseOrNull } from "../transcript.ts";

/** Day folders go by local time, which can be most of a day behind. */
const TIME_ZONE_MARGIN_MS = 24 * 60 * 60 * 1_000;

export function codexHome(given: NodeJS.ProcessEnv): string {
  const env = actualEnvironment(given);
  return env.CODEX_HOME || join(env.HOME || homedir(), ".codex");
}

/** The paths of the rollouts, newest first, from around when this conversation began. */
export async function* rolloutsSince(
  env: NodeJS.ProcessEnv,
  conversation: string,
): AsyncIterable<string> {
  const firstDay = new Date(beginningOf(conversation) - TIME_ZONE_MARGIN_MS).toISOString();
  yield* below(join(codexHome(env), "sessions"), firstDay.slice(0, 10).split("-"));
}

/** `from` holds the least year, month and day, as far as they still bind. */
async function* below(folder: string, from: readonly string[]): AsyncIterable<string> {
  for (const name of (await listFolder(folder)).reverse()) {
    const [least = "", ...rest] = from;
    if (name.endsWith(".jsonl")) yield join(folder, name);
    else if (/^\d+$/.test(name) && name >= least) {
      yield* below(join(folder, name), name === least ? rest : []);
    }
  }
}

/** A version 7 UUID opens with its time. For any other id, the whole history is searched. */
function beginningOf(conversation: string): number {
  const [, high, low] = /^([0-9a-f]{8})-([0-9a-f]{4})-7/.exec(conversation) ?? [];
  return high === undefined ? TIME_ZONE_MARGIN_MS : Number.parseInt(`${high}${low}`, 16);
}

/** Null until the first prompt. Going back to an earlier turn can begin a newer file. */
export async function findRollout(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<string | null> {
  for await (const path of rolloutsSince(env, conversation)) {
    if (path.includes(`-${conversation}`)) return path;
  }
  return null;
}

/** A rollout's first row. A subagent has an `id` of its own, and the `session_id` of its root. */
const Opening = z.object({
  type: z.literal("session_meta"),
  payload: z.object({ id: z.string(), session_id: z.string().optional(), cwd: z.string() }),
});

export async function openingOf(path: string): Promise<z.infer<typeof Opening>["payload"] | null> {
  let text = "";
  for await (const chunk of createReadStream(path, "utf8")) {
    text += chunk;
    if (chunk.includes("\n")) break;
  }
  return Opening.safeParse(parseOrNull(text.split("\n", 1)[0] ?? "")).data?.payload ?? null;
}
