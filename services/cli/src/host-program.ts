import type { Command } from "commander";
import { JSON_FLAG } from "./flags.ts";

const hosts = () => import("./commands/host.ts");

/** Reads a flag that may be repeated, or given a list with commas. */
export function several(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((word) => word.trim())].filter(Boolean);
}

/** The commands that make one fleet of several machines. */
export function addHostCommands(program: Command): void {
  program.commandsGroup("Several machines:");
  const host = program
    .command("host")
    .description("add, list, drain and remove the fleet's hosts")
    .option(...JSON_FLAG)
    .usage("[add|ls|set|drain|remove] [options]")
    .argument("[words...]")
    .action(async ([word], flags, self) => {
      if (word !== undefined) {
        self.error(`unknown command '${word}'. Use add, ls, set, drain or remove.`);
      }
      await (await hosts()).ls(flags);
    });
  const command = (parent: Command, name: string, description: string): Command =>
    parent
      .command(name)
      .description(description)
      .option(...JSON_FLAG);
  const withTerms = (name: string, description: string): Command =>
    command(host, name, description)
      .argument("<name>", "the host's name")
      .option("--label <labels>", "what `run --label` can choose it by", several)
      .option("--allow-host <hosts>", "other hosts that it may act on, or all", several);

  withTerms("add", "print the token with which a new machine joins")
    .option("--address <address>", "where that machine reaches the bus, if not as here", several)
    .action(async (name, _, self) => (await hosts()).add(name, self.optsWithGlobals()));
  command(host, "ls", "list the hosts, with their state and load").action(async (_, self) =>
    (await hosts()).ls(self.optsWithGlobals()),
  );
  withTerms("set", "replace a host's labels or its grant; '' clears one").action(
    async (name, _, self) => (await hosts()).set(name, self.optsWithGlobals()),
  );
  command(host, "drain", "give a host no new sessions; those that it has go on")
    .argument("<name>", "the host's name")
    .option("--off", "give it sessions again")
    .action(async (name, _, self) => (await hosts()).drain(name, self.optsWithGlobals()));
  command(host, "remove", "revoke a host's token at once")
    .alias("rm")
    .argument("<name>", "the host's name")
    .option("--force", "abort its unfinished sessions")
    .action(async (name, _, self) => (await hosts()).remove(name, self.optsWithGlobals()));

  command(program, "join", "make this machine a host of another's fleet, and start it")
    .argument("[token]", "what `host add` printed (default: ask, or read standard input)")
    .option("--file <path>", "read the token from a file")
    .option("--no-start", "only keep the token, for a later `bestir up`")
    .action(async (token, flags) => (await import("./commands/join.ts")).join(token, flags));

  const bus = program.command("bus").description("set up NATS servers that you run yourself");
  command(bus, "init", "write configurations, a certificate, keys and join tokens into a folder")
    .argument("<folder>", "where they go; keys that are there already are kept")
    .requiredOption(
      "--server <address>",
      "where a server is reached; three make a cluster",
      several,
    )
    .option("--host <names>", "every host that may join", several)
    .option("--mounted-at <folder>", "where the servers find the folder, if somewhere else")
    .option("--store-dir <folder>", "where each server keeps its data (default: in the folder)")
    .action(async (folder, flags) => (await import("./commands/bus.ts")).init(folder, flags));
}
