import { parseDuration, VERSION } from "@bestir/host";
import { ReportKind, Subscription } from "@bestir/protocol";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { complain } from "./output/print.ts";

const ID = "a session's id, a unique prefix of it, or its name";
const FROM_FILE = "read the text from a file";

/** Every command and flag. Each command's code is loaded only when it runs, to start quickly. */
export function createProgram(): Command {
  const program = new Command("bestir")
    .description("Runs fleets of coding agents. A supervisor is woken once, with real news.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({
      outputError: (text) => complain(`${text.replace(/^error: /, "").trim()} (see --help)`),
    });
  const command = (name: string, description: string): Command =>
    program.command(name).description(description).option("--json", "print one JSON value");

  program.commandsGroup("Work:");
  command("run", "start a session; inside a session, a child of it")
    .usage("[options] PROMPT [-- AGENT_ARGS...]")
    .argument("[words...]", "the task, or - to read it from standard input")
    .option("--agent <agent>", "claude, exec (PROMPT is a shell command) or scripted", "claude")
    .option("--name <name>", "a name to call it by")
    .option("--cwd <folder>", "where it works (default: here)")
    .option("--host <host>", "the host that runs it (default: this one)")
    .option("--parent <id>", "the session to wake with its result")
    .addOption(
      new Option("--subscribe <level>", "whether `report pending` wakes the parent too")
        .choices(Subscription.options)
        .default("results"),
    )
    .option("--key <key>", "start nothing if a run with this key has been made")
    .option("--file <path>", "read the task from a file")
    .option("--attach", "join its terminal; the task is then optional")
    .action(async (words, flags) => (await import("./commands/run.ts")).run(words, flags));
  command("send", "give a session a follow-up, which goes in when it is free")
    .argument("<id>", ID)
    .argument("[text]", "the follow-up, or - to read it from standard input")
    .option("--file <path>", FROM_FILE)
    .action(async (id, text, flags) => (await import("./commands/send.ts")).send(id, text, flags));
  command("report", "inside a session: say how its open item went")
    .addArgument(new Argument("<kind>", "how it went").choices(ReportKind.options))
    .argument("[text...]", "what the parent is told, or - to read it from standard input")
    .option("--file <path>", FROM_FILE)
    // What an agent has to say may well begin with a dash.
    .allowUnknownOption()
    .action(async (kind, words, flags) =>
      (await import("./commands/report.ts")).report(kind, words, flags),
    );
  command("wait", "block until a session's latest item has an outcome; exit 0 only for done")
    .argument("<id>", ID)
    .option("--timeout <duration>", "give up with exit code 124 after, say, 90s or 20m", duration)
    .action(async (id, flags) => (await import("./commands/show.ts")).wait(id, flags));
  command("abort", "end a session's work and its processes")
    .argument("<id>", ID)
    .option("--cascade", "and those of every session below it")
    .option("--force", "at once, and even if a person is attached")
    .action(async (id, flags) => (await import("./commands/abort.ts")).abort(id, flags));

  program.commandsGroup("Look:");
  command("ls", "show the fleet as a tree").action(async (flags) =>
    (await import("./commands/ls.ts")).ls(flags),
  );
  command("show", "show one session")
    .argument("<id>", ID)
    .action(async (id, flags) => (await import("./commands/show.ts")).show(id, flags));
  command("wakes", "list the wakes of the fleet, or of one session")
    .argument("[id]", ID)
    .action(async (id, flags) => (await import("./commands/wakes.ts")).wakes(id, flags));
  command("screen", "print a session's screen")
    .argument("<id>", ID)
    .action(async (id, flags) => (await import("./commands/screen.ts")).screen(id, flags));
  program
    .command("attach")
    .description("join a session's terminal; Ctrl-] leaves it running")
    .argument("<id>", ID)
    .action(async (id) => (await import("./commands/attach.ts")).attach(id));

  program.commandsGroup("The stack:");
  command("up", "start whatever of the local stack is not running")
    .option("-d, --detach", "run it in the background, and return when it is ready")
    .addOption(new Option("--serve <services...>").hideHelp())
    .action(async (flags) => (await import("./commands/up.ts")).up(flags));
  command("down", "stop the services; agents keep running")
    .option("--all", "end the agents too")
    .action(async (flags) => (await import("./commands/down.ts")).down(flags));
  command("status", "show what is running").action(async (flags) =>
    (await import("./commands/status.ts")).status(flags),
  );
  command("demo", "watch a throwaway fleet survive two kills; needs no API key").action(
    async (flags) => (await import("./demo/demo.ts")).demo(flags),
  );
  return program;
}

function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds !== null) return milliseconds;
  throw new InvalidArgumentError("Write a duration like 90s, 20m or 2h.");
}
