import * as z from "zod";
import { HostName, ItemId, SessionId } from "./ids.ts";

/** The version of every stored value. Adding a field or a type of entry does not change it. */
export const FORMAT_VERSION = 1;

const Newer = z.object({ v: z.number().gt(FORMAT_VERSION) });

/** Words that follow "it is", if a stored value is in a format that this version cannot read. */
export function newerFormatIn(value: unknown): string | null {
  const newer = Newer.safeParse(value).data;
  return newer === undefined ? null : `in format ${newer.v}, from a newer Bestir`;
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * What a schema made of a stored value, with every field that it dropped put back, at any depth.
 * Each read of a bucket or a file goes through this, so that no schema can be the cause of a newer
 * version's field being erased when the value is written again.
 */
export function withUnknownFields<T>(parsed: T, stored: unknown): T {
  if (Array.isArray(parsed) && Array.isArray(stored) && parsed.length === stored.length) {
    return parsed.map((member, index) => withUnknownFields(member, stored[index])) as T;
  }
  if (!isPlain(parsed) || !isPlain(stored)) return parsed;
  const known = Object.entries(parsed).map(([name, value]) => [
    name,
    withUnknownFields(value, stored[name]),
  ]);
  return { ...stored, ...Object.fromEntries(known) };
}

/** The fields that every entry has. */
const header = {
  v: z.literal(FORMAT_VERSION),
  host: HostName,
  session: SessionId,
  /** Entries about the session as a whole, such as attempts, are filed under its first item. */
  item: ItemId,
  /** The writer's clock, in Unix milliseconds. Order comes from the stream, never from this. */
  at: z.number(),
};

/** The schema of one type of entry. */
export function entry<Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  fields: Fields,
) {
  return z.object({ ...header, type: z.literal(type), ...fields });
}
