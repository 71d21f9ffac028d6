import * as z from "zod";
import { PAGE_ROWS_MAX } from "./limits.ts";

export interface Page<Row> {
  readonly rows: Row[];
  readonly next: number | null;
}

/** For a list that only grows at its end, so that a position stays a valid cursor. */
export function pageOf<Row>(
  all: readonly Row[],
  from: number,
  rowsMax: number = PAGE_ROWS_MAX,
): Page<Row> {
  const end = from + rowsMax;
  return { rows: all.slice(from, end), next: end < all.length ? end : null };
}

/** For a list that can also lose rows. The cursor is a row's own place, which rises along it. */
export function pageByPlace<Row>(
  all: readonly Row[],
  from: number,
  placeOf: (row: Row) => number,
): Page<Row> {
  const start = all.findIndex((row) => placeOf(row) >= from);
  const rows = start === -1 ? [] : all.slice(start, start + PAGE_ROWS_MAX + 1);
  const beyond = rows[PAGE_ROWS_MAX];
  return {
    rows: rows.slice(0, PAGE_ROWS_MAX),
    next: beyond === undefined ? null : placeOf(beyond),
  };
}

export async function allPages<Row>(
  pageFrom: (cursor: number) => Promise<Page<Row>>,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (let cursor: number | null = 0; cursor !== null; ) {
    const page = await pageFrom(cursor);
    rows.push(...page.rows);
    cursor = page.next;
  }
  return rows;
}

export const Cursor = z.number().int().nonnegative();
export const page = <Row extends z.ZodType>(row: Row) =>
  z.object({ rows: z.array(row), next: Cursor.nullable() });
