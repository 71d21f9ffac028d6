import { oneLine } from "@bestir/core";
import { COMMAND_LENGTH_MAX, NAME_LENGTH_MAX } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { age } from "../output/style.ts";
import { table } from "../output/table.ts";
import { shownPath } from "../output/terminals.ts";
import { withClient } from "../with-client.ts";

export async function recent(flags: OutputFlags): Promise<void> {
  const { repos, agents } = await withClient((client) => client.terminals.recent());
  print(flags, { repos, agents }, () => {
    const lists = [
      [
        ["AGE", "REPOSITORY", "HOST", "FOLDER"],
        ...repos.map(({ at, name, host, root }) => [
          age(at),
          oneLine(name, NAME_LENGTH_MAX),
          host,
          shownPath(root),
        ]),
      ],
      [
        ["AGE", "AGENT COMMAND"],
        ...agents.map(({ at, command }) => [age(at), oneLine(command, COMMAND_LENGTH_MAX)]),
      ],
    ];
    const tables = lists.filter((rows) => rows.length > 1).map(table);
    return tables.join("\n\n") || "No terminal has been in a repository or run an agent yet.";
  });
}
