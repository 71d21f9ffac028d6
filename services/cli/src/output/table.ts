const GUTTER = "  ";
const LAST_COLUMN_WIDTH_MIN = 24;
const WIDTH_WITHOUT_TERMINAL = 160;

/** The library takes longer to load than all the commands together, so only a table loads it. */
function stringWidth(text: string): number {
  return (require("string-width") as typeof import("string-width")).default(text);
}

/** Aligns rows into columns. The last column is cut to the terminal, so that no row wraps. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) =>
      rows.reduce((max, row) => Math.max(max, stringWidth(row[column] ?? "")), 0),
    );
  const used = widths.reduce((sum, width) => sum + width + GUTTER.length, 0);
  const room = (process.stdout.columns || WIDTH_WITHOUT_TERMINAL) - used;
  const lastWidth = Math.max(room, LAST_COLUMN_WIDTH_MIN);
  const cell = (text: string, column: number): string => {
    const width = widths[column];
    return width === undefined
      ? fit(text, lastWidth)
      : text + " ".repeat(width - stringWidth(text));
  };
  return rows.map((row) => row.map(cell).join(GUTTER).trimEnd()).join("\n");
}

function fit(text: string, widthMax: number): string {
  if (stringWidth(text) <= widthMax) return text;
  let kept = "";
  let width = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    width += stringWidth(segment);
    if (width >= widthMax) break;
    kept += segment;
  }
  return `${kept}…`;
}
