// Fields that several requests share. Their messages are the ones that a user sees.
import * as z from "zod";
import { EnvironmentId } from "./environment.ts";
import { SessionId } from "./ids.ts";
import {
  ARGUMENTS_SIZE_MAX_BYTES,
  encodedSize,
  NAME_LENGTH_MAX,
  PROMPT_SIZE_MAX_BYTES,
} from "./limits.ts";
import { tooLarge } from "./requests.ts";
import { PATH_LENGTH_MAX } from "./terminal.ts";

/** The session that asks, or null for a person. Its own children are first in line for a name. */
export const caller = SessionId.nullable();

/** An id, a unique prefix of one, or a name. */
export const Reference = z
  .string()
  .min(1, "The ID is empty. `bestir ls` lists the sessions.")
  .describe("A session's id or name.");

export const Prompt = z
  .string()
  .refine((text) => text.trim() !== "", "The text is empty. Say what the agent is to do.")
  .refine(
    (text) => encodedSize(text) <= PROMPT_SIZE_MAX_BYTES,
    tooLarge("prompt", PROMPT_SIZE_MAX_BYTES),
  );

const NAME_RULE = `A name is 1 to ${NAME_LENGTH_MAX} characters on one line. Choose another --name.`;
export const Name = z
  .string()
  .trim()
  .min(1, NAME_RULE)
  .max(NAME_LENGTH_MAX, NAME_RULE)
  // A pattern would be published, and not every reader of a JSON Schema knows `\p{…}`.
  .refine((name) => !/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/u.test(name), NAME_RULE);

/** What a host needs to start an agent. */
export const launch = {
  agent: z.string().max(NAME_LENGTH_MAX),
  args: z
    .array(z.string())
    .refine(
      (args) => encodedSize(args) <= ARGUMENTS_SIZE_MAX_BYTES,
      tooLarge("list of agent arguments", ARGUMENTS_SIZE_MAX_BYTES),
    ),
  cwd: z.string().max(PATH_LENGTH_MAX),
  environment: EnvironmentId.optional(),
};

export const Nothing = z.object({});
export const Count = z.number().int().nonnegative();
