import * as fs from "node:fs";

/** Adds a row to a record that is a file of JSON lines, and gives the way to take it out again. */
export function appendRow(path, row) {
  const line = `${JSON.stringify(row)}\n`;
  fs.appendFileSync(path, line);
  return () => fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace(line, ""));
}
