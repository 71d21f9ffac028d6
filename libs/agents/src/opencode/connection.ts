import { pathToFileURL } from "node:url";

/** A SQLite file, open for reading. */
export interface Database {
  /** These columns of each row that `sql` gives, with `value` for its one `?`. */
  select<Column extends string>(
    columns: readonly Column[],
    sql: string,
    value: string,
  ): Record<Column, unknown>[];
  exec(sql: string): void;
  close(): void;
}

/**
 * Opens a file with these URI parameters. It prepares no statement: the library frees one only when
 * it is garbage collected, and until then a closed connection keeps its files and its locks.
 */
export async function connect(path: string, parameters: string): Promise<Database> {
  // It is native code, which only those who use opencode need to load.
  const { DatabaseSync } = await import("@photostructure/sqlite");
  const sqlite = new DatabaseSync(`${pathToFileURL(path)}?${parameters}`, { readOnly: true });
  let given = "";
  let answer = "";
  sqlite.function("given", { deterministic: true }, () => given);
  sqlite.function("answer", (rows: string) => {
    answer = rows;
    return null;
  });
  return {
    select(columns, sql, value) {
      given = value;
      const row = `json_object(${columns.map((name) => `'${name}', ${name}`).join()})`;
      sqlite.exec(`select answer(json_group_array(${row})) from (${sql.replace("?", "given()")})`);
      return JSON.parse(answer);
    },
    exec: (sql) => sqlite.exec(sql),
    close: () => sqlite.close(),
  };
}
