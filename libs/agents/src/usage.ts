import type { Environment } from "@bestir/machine";
import type { TokenCounts } from "@bestir/protocol";

/** What one conversation's record says of its cost, and of what its messages led to. */
export interface ConversationUsage {
  /** By the model's id for each reply, since a conversation may repeat another's history. */
  readonly replies: ReadonlyMap<string, TokenCounts>;
  /** By the id of a message, whether its turn changed anything. */
  readonly effects: ReadonlyMap<string, boolean>;
}

/** Null if nothing was ever said in the conversation. Throws if its record cannot be read. */
export type UsageReader = (
  env: Environment,
  conversation: string,
) => Promise<ConversationUsage | null>;
