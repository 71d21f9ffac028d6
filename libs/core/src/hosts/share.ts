import {
  ArchivedSession,
  ArchiveMark,
  archiveMarkSubject,
  Entry,
  EntryId,
  HALT_KEY,
  isHostsToWrite,
  retirementSubject,
  Wake,
} from "@bestir/protocol";
import type * as z from "zod";

/** What stands in place of each text that a host may not read. */
const WITHHELD = "(withheld)";
/** A parent's host tells it who is still at work, and the rules ask what kind of agent that is. */
const OPEN_FIELDS = new Set(["name", "agent"]);

export function mayWrite(host: string, entry: Entry): boolean {
  return entry.host === host && isHostsToWrite(entry);
}

/**
 * What a joined host may read of a stored message, or null for nothing. It gets its own whole. Of
 * other hosts' logs it may have the outline, because a parent's next step depends on its children's.
 */
export function shareOf(host: string, subject: string, value: unknown): { value: unknown } | null {
  const [store, owner] = subject.split(".");
  if (store === "$KV") return subject === `$KV.control.${HALT_KEY}` ? { value } : null;
  if (owner === host || subject.startsWith(retirementSubject(""))) return { value };
  if (subject.startsWith(archiveMarkSubject(""))) return shareOfMark(host, value);
  const schema = store === "item" ? Entry : store === "wake" ? Wake : null;
  const parsed = schema?.safeParse(value);
  return schema && parsed?.success ? { value: outlineOf(schema, parsed.data) } : null;
}

/** Only the groups in which it has a session. */
function shareOfMark(host: string, value: unknown): { value: ArchiveMark } | null {
  const mark = ArchiveMark.safeParse(value).data;
  const groups = (mark?.groups ?? [])
    .filter(({ sessions }) => sessions.some((row) => row.host === host))
    .map((group) => ({
      ...group,
      sessions: group.sessions.map((row) =>
        row.host === host ? row : (outlineOf(ArchivedSession, row) as ArchivedSession),
      ),
    }));
  return mark === undefined || groups.length === 0 ? null : { value: { ...mark, groups } };
}

/**
 * Keeps ids, kinds and numbers, and withholds all free text. It goes by the schema, so a field that
 * is added later is withheld without anyone having to think of it.
 */
function outlineOf(schema: z.core.$ZodType, value: unknown): unknown {
  if (value === null || value === undefined) return value;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case "enum":
    case "literal":
    case "number":
    case "boolean":
      return value;
    case "string": {
      const hasPattern = def.checks?.some((check) => "pattern" in check._zod.def);
      return hasPattern && EntryId.safeParse(value).success ? value : WITHHELD;
    }
    case "optional":
    case "nullable":
    case "default":
      return outlineOf(def.innerType, value);
    case "array":
      return (value as unknown[]).map((member) => outlineOf(def.element, member));
    case "union": {
      const option = def.options.find((one) => (one as z.ZodType).safeParse(value).success);
      return option && outlineOf(option, value);
    }
    case "object":
      return Object.fromEntries(
        Object.entries(def.shape).map(([name, field]) => {
          const inner = (value as Record<string, unknown>)[name];
          const open = OPEN_FIELDS.has(name) && typeof inner === "string";
          return [name, open ? inner : outlineOf(field, inner)];
        }),
      );
    default:
      return undefined;
  }
}
