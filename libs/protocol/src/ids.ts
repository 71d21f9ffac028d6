import * as z from "zod";

/** Safe as one subject token, one bucket key token and one file name. */
const TOKEN = /^[a-z0-9][a-z0-9-]{0,62}$/;

export const HostName = z.string().regex(TOKEN);
export const SessionId = z.string().regex(TOKEN);
export const ItemId = z.string().regex(TOKEN);
export const TerminalId = z.string().regex(TOKEN);
/** The id of a report, an abort, or anything else that can be delivered or cause a wake. */
export const EntryId = z.string().regex(TOKEN);

/** In a list of hosts, it stands for every host, so none has it as its name. */
export const ALL_HOSTS = "all";
const LIST_LENGTH_MAX = 32;
const words = (rule: string, pattern: RegExp) =>
  z.array(z.string().regex(pattern, rule)).max(LIST_LENGTH_MAX, `Name ${LIST_LENGTH_MAX} at most.`);
export const HostList = words(
  `Name hosts as \`bestir host ls\` does, or write ${ALL_HOSTS}.`,
  TOKEN,
);
export const Labels = words(
  "A label is 1 to 63 letters, digits and the signs - _ . = and /, like gpu or os=linux.",
  /^[\w.=/-]{1,63}$/,
);

export const ID_LENGTH = 10;
/** Lower case, and without the letters that read as digits. */
const ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";

const HOLDS_AN_ID = new RegExp(`(^|-)[${ID_ALPHABET}]{${ID_LENGTH}}(-|$)`);

/** The ids of items, reports, wakes and questions all do. Few names do. */
export function holdsAnId(text: string): boolean {
  return HOLDS_AN_ID.test(text);
}

/** Spells an id from random or hashed bytes. Ten characters hold 50 bits. */
export function idFromBytes(bytes: Uint8Array): string {
  return Array.from(bytes.subarray(0, ID_LENGTH), (byte) => ID_ALPHABET[byte % 32]).join("");
}

/** The nearest valid host name to what a machine calls itself. */
export function hostNameFrom(machineName: string): string {
  const [label = ""] = machineName.toLowerCase().split(".");
  return (
    label
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 63) || "local"
  );
}
