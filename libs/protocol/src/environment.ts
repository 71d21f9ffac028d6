import * as z from "zod";
import { EntryId } from "./ids.ts";
import { encodedSize } from "./limits.ts";

/** Linux starts no program with a longer `NAME=value`. */
const VARIABLE_SIZE_MAX_BYTES = 128 * 1024 - 1;
const RESERVED = /^BESTIR_(HOME|SESSION|CREDENTIAL|TERMINAL|MAILBOX|CHECK|RELAY|RELAYED)$/;

/** Names a file on the caller's host that holds its environment. The variables stay off the bus. */
export const EnvironmentId = EntryId;

/** What `--env` adds. No message quotes a value, which may be a key. */
export const AddedVariables = z.record(z.string(), z.string()).superRefine((added, context) => {
  for (const [name, value] of Object.entries(added)) {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      context.addIssue("A variable's name is letters, digits and underscores, like API_KEY.");
    } else if (RESERVED.test(name)) {
      context.addIssue(`Bestir sets ${name} itself. Leave it out of --env.`);
    } else if (value.includes("\0") || encodedSize(`${name}=${value}`) > VARIABLE_SIZE_MAX_BYTES) {
      context.addIssue(`${name} is over 128 KiB or holds binary data. Put its value in a file.`);
    }
  }
});
