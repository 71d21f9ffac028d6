import * as z from "zod";

/** The version of every stored value. Adding a field or a type of entry does not change it. */
export const FORMAT_VERSION = 1;

const Newer = z.object({ v: z.number().gt(FORMAT_VERSION) });

/** Words that follow "it is", if a stored value is in a format that this version cannot read. */
export function newerFormatIn(value: unknown): string | null {
  const newer = Newer.safeParse(value).data;
  return newer === undefined ? null : `in format ${newer.v}, from a newer Bestir`;
}
