import * as z from "zod";
import { EntryId } from "./ids.ts";
import { encodedSize } from "./limits.ts";

/** Linux starts no program with a longer `NAME=value`. */
const VARIABLE_SIZE_MAX_BYTES = 128 * 1024 - 1;

/** Those that tell a process which session, terminal or check it belongs to. */
export function isSessionVariable(name: string): boolean {
  return /^BESTIR_(SESSION|CREDENTIAL|TERMINAL|MAILBOX|CHECK|RELAY|RELAYED)$/.test(name);
}

/** Those that Bestir sets for each session, and nobody else may. */
export function isReservedVariable(name: string): boolean {
  return name === "BESTIR_HOME" || isSessionVariable(name);
}

/** Names a file on the caller's host that holds its environment. The variables stay off the bus. */
export const EnvironmentId = EntryId;

/** What `--env` adds. No message quotes a value, which may be a key. */
export const AddedVariables = z.record(z.string(), z.string()).superRefine((added, context) => {
  for (const [name, value] of Object.entries(added)) {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      context.addIssue("A variable's name is letters, digits and underscores, like API_KEY.");
    } else if (isReservedVariable(name)) {
      context.addIssue(`Bestir sets ${name} itself. Leave it out of --env.`);
    } else if (value.includes("\0") || encodedSize(`${name}=${value}`) > VARIABLE_SIZE_MAX_BYTES) {
      context.addIssue(`${name} is over 128 KiB or holds binary data. Put its value in a file.`);
    }
  }
});
