/** Reads the whole of a list that is paged by the key of each page's last row. */
export async function allPagesByKey<Row>(
  pageAfter: (key: string) => Promise<{ readonly rows: Row[]; readonly next: string | null }>,
): Promise<Row[]> {
  const rows: Row[] = [];
  for (let key: string | null = ""; key !== null; ) {
    const page = await pageAfter(key);
    rows.push(...page.rows);
    key = page.next;
  }
  return rows;
}
