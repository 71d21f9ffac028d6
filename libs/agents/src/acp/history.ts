// The agent's own history, as it replays it when a conversation is loaded, against what it was given.
import { messageIdsIn } from "@bestir/core";
import { readJournal } from "./journal.ts";

/** Enough of a person's line to know it again. */
const OPENING_LENGTH = 200;

export interface Replay {
  /** All that the user's side has said. */
  heard: string;
  /** Whether the model has said or done anything. */
  hasReplies: boolean;
}

/** The prompts in a journal. The open ones have come since the model last ended a turn. */
export interface Given {
  readonly answered: string[];
  readonly open: string[];
}

export async function givenIn(journal: string): Promise<Given> {
  const given: Given = { answered: [], open: [] };
  await readJournal(journal, (row) => {
    if (row.type === "input") given.open.push(row.text);
    if (row.type === "end") given.answered.push(...given.open.splice(0));
  });
  return given;
}

/** Some agents load a conversation that they have lost, as an empty one. */
export function isBlank({ answered }: Given, { heard, hasReplies }: Replay): boolean {
  return heard === "" && !hasReplies && answered.length > 0;
}

/** Bestir's messages that the agent had, and has dropped, as Gemini CLI does when a turn fails or is cancelled. */
export function takenBack({ answered, open }: Given, { heard, hasReplies }: Replay): string[] {
  const ids = new Set(messageIdsIn(heard));
  const isHeld = (text: string): boolean => {
    const [id] = messageIdsIn(text);
    return id === undefined ? heard.includes(text.trim().slice(0, OPENING_LENGTH)) : ids.has(id);
  };
  // With replies and none of the prompts, the history has been summed up, and not cut back.
  if (hasReplies && ![...open, ...answered].some(isHeld)) return [];
  return open.filter((text) => messageIdsIn(text).length > 0 && !isHeld(text));
}
