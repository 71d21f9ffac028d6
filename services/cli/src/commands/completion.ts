import { setTimeout as sleep } from "node:timers/promises";
import { LISTED_FOR_MS, oneLine } from "@bestir/core";
import { profileNames, settingsFileOf } from "@bestir/settings";
import type { Command } from "commander";
import bash from "../completion/bash.sh";
import fish from "../completion/fish.sh";
import { type Candidate, type Slot, slotAt } from "../completion/slot.ts";
import zsh from "../completion/zsh.sh";
import { withClient } from "../with-client.ts";

const SCRIPTS = { bash, zsh, fish };
/** Short, because a person is waiting at a prompt. */
const FLEET_WAIT_MAX_MS = 3_000;
const ABOUT_LENGTH_MAX = 70;
/** A name that needs no quoting in any shell. A session with any other name is offered by its id. */
const PLAIN_WORD = /^[\p{L}\p{N}_][\p{L}\p{N}_./+-]*$/u;

export function completion(shell: keyof typeof SCRIPTS): void {
  process.stdout.write(SCRIPTS[shell]);
}

/**
 * For the completion scripts: prints `files`, `folders`, or `words` and then a candidate on each
 * line.
 */
export async function complete(program: Command, words: string[]): Promise<void> {
  const slot = slotAt(program, words);
  const listed = await Promise.race([list(slot).catch(() => []), sleep(FLEET_WAIT_MAX_MS, [])]);
  const lines = [...slot.candidates, ...listed]
    .filter(({ word }) => word.startsWith(slot.typed))
    .map(({ word, about }) => `${word}\t${oneLine(about, ABOUT_LENGTH_MAX)}`.trimEnd());
  const kind = slot.source === "files" || slot.source === "folders" ? slot.source : "words";
  // A request that is still unanswered must not keep the prompt waiting.
  process.stdout.write(`${[kind, ...lines].join("\n")}\n`, () => process.exit());
}

async function list({ source, typed }: Slot): Promise<Candidate[]> {
  if (source === "agents") {
    const { ADAPTERS } = await import("@bestir/agents");
    const names = [
      ...ADAPTERS.map(({ kind }) => kind),
      ...profileNames(settingsFileOf(process.env)),
    ];
    return [...new Set(names)].filter(isPlain).map((word) => ({ word, about: "" }));
  }
  if (source !== "sessions" && source !== "terminals") return [];
  if (source === "terminals") {
    const terminals = await withClient((client) => client.terminals.list());
    return terminals.map(({ id, snapshot }) => ({ word: id, about: snapshot.cwd }));
  }
  const sessions = await withClient((client) => client.list({ since: Date.now() - LISTED_FOR_MS }));
  // Sessions may share a name, which is offered only once.
  const byWord = sessions.map(({ id, name, status }): [string, Candidate] =>
    isPlain(name) && name.startsWith(typed)
      ? [name, { word: name, about: status }]
      : [id, { word: id, about: `${name}, ${status}` }],
  );
  return [...new Map(byWord).values()];
}

function isPlain(word: string): boolean {
  return PLAIN_WORD.test(word);
}
