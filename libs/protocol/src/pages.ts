import { PAGE_ROWS_MAX } from "./limits.ts";

export interface Page<Row> {
  readonly rows: Row[];
  readonly next: number | null;
}

/** The lists only grow at their ends, so a position stays a valid cursor. */
export function pageOf<Row>(
  all: readonly Row[],
  from: number,
  rowsMax: number = PAGE_ROWS_MAX,
): Page<Row> {
  const end = from + rowsMax;
  return { rows: all.slice(from, end), next: end < all.length ? end : null };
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
