import type { Command } from "commander";
import { JSON_FLAG, keyOption, ONE_VALUE } from "./flags.ts";

const ID = "a terminal's id, or a unique prefix of it";

const term = (): Promise<typeof import("./commands/term.ts")> => import("./commands/term.ts");

/** The commands for plain terminals, and for looking at all terminals. */
export function addTerminalCommands(program: Command): void {
  program.commandsGroup("Terminals:");
  const group = program.command("term").description("open, list, put to sleep and wake shells");
  const verb = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .option(...JSON_FLAG);

  verb("new", "open a shell that outlives this command, restarts and reboots")
    .option("--cwd <folder>", "where it starts (default: here)")
    .option("--shell <shell>", "bash, zsh or fish; others report less (default: $SHELL)")
    .option("--host <host>", "the host that runs it (default: this one)")
    .option("--attach", "join it")
    .addOption(keyOption())
    .action(async (flags) => (await term()).open(flags));
  verb("type", "type a line into a terminal, and press Enter")
    .argument("<id>", ID)
    .argument("<text>", "the line; put -- before one that begins with a dash")
    .option("--force", "even into a dialog, or after a person's half-typed line")
    .action(async (id, text, flags) => (await term()).type(id, text, flags));
  verb("ls", "list every terminal with its folder, branch, pull request and agent").action(
    async (flags) => (await term()).list(flags),
  );
  verb("sleep", "end a terminal's processes, and remember its folder and conversation")
    .argument("<id>", ID)
    .action(async (id, flags) => (await term()).sleep(id, flags));
  verb("wake", "start its shell again, and resume the agent that was alive in it")
    .argument("<id>", ID)
    .option("--most-recent", "resume the folder's newest conversation instead, whoever's it is")
    .action(async (id, flags) => (await term()).wake(id, flags));
  verb("close", "end a terminal's processes, and forget it")
    .argument("<id>", ID)
    .action(async (id, flags) => (await term()).close(id, flags));

  program
    .command("watch")
    .description("show sessions and terminals live; q leaves")
    .option("--json", "print a line of JSON at each change")
    .action(async (flags) => (await import("./commands/watch.ts")).watch(flags));
  program
    .command("recent")
    .description("list the repositories and agent commands last used")
    .option(...JSON_FLAG)
    .action(async (flags) => (await import("./commands/term.ts")).recent(flags));
  program
    .command("events")
    .description("print what hosts have observed of their terminals")
    .option("--follow", "print each new frame, until interrupted")
    .option("--replay", "with --follow: begin with the frames that the bus still holds")
    .option("--json", `${ONE_VALUE}; with --follow, one for each frame`)
    .action(async (flags) => (await import("./commands/term.ts")).events(flags));
}
