import * as z from "zod";
import { FORMAT_VERSION } from "./entries.ts";

const Newer = z.object({ v: z.number().gt(FORMAT_VERSION) });

/** Words that follow "it is", if a stored value is in a format that this version cannot read. */
export function newerFormatIn(value: unknown): string | null {
  const newer = Newer.safeParse(value).data;
  return newer === undefined ? null : `in format ${newer.v}, from a newer Bestir`;
}
