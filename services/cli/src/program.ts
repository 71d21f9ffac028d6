import { HOSTED_KINDS } from "@bestir/catalog";
import { VERSION } from "@bestir/machine";
import {
  HaltMode,
  IfBusy,
  ReportKind,
  Subscription,
  WAIT_HELP,
  WAIT_KIND_NAMES,
} from "@bestir/protocol";
import { Argument, Command, Option } from "commander";
import { addDataCommands } from "./data-program.ts";
import {
  baseOption,
  count,
  duration,
  envOption,
  JSON_FLAG,
  keyOption,
  tokens,
  withCheckFlag,
  withTermFlags,
  worktreeOption,
} from "./flags.ts";
import { addHostCommands, several } from "./host-program.ts";
import { addInboxCommands } from "./inbox-program.ts";
import { complain } from "./output/print.ts";
import { addScheduleCommands } from "./schedule-program.ts";
import { addTerminalCommands } from "./terminal-commands.ts";

const ID = "a session's id, a unique prefix of it, or its name";
const FROM_FILE = "read the text from a file";

/** Every command and flag. Each command's code is loaded only when it runs, to start quickly. */
export function createProgram(): Command {
  const program = new Command("bestir")
    .description("Runs fleets of coding agents. A supervisor is woken once, with real news.")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: (text) => complain(`${text.replace(/^error: /, "").trim()} (see --help)`),
    });
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option(...JSON_FLAG);

  program.commandsGroup("Work:");
  withTermFlags(command("run", "start a session; inside a session, a child of it"))
    .usage("[options] PROMPT [-- AGENT_ARGS...]")
    .argument("[words...]", "the task, or - to read it from standard input")
    .option(
      "--agent <agent>",
      `${HOSTED_KINDS}, exec (PROMPT is a shell command), scripted, pull, or a profile (default: claude, or the agent setting)`,
    )
    .option("--name <name>", "a name to call it by")
    .option("--cwd <folder>", "where it works (default: here)")
    .addOption(envOption())
    .addOption(worktreeOption())
    .addOption(baseOption())
    .option(
      "--after <id>",
      "start once this session is done, with its work and its report; repeat it for each",
      (id: string, earlier: string[] = []) => [...earlier, id],
    )
    .option("--land <branch>", "it is done once its work is checked and on this branch")
    .option("--setup <command>", "make its worktree ready with this shell command")
    .option("--retries <count>", "how often it is started afresh after failing", count)
    .option("--host <host>", "the host that runs it (default: this one)")
    .addOption(
      new Option("--label <labels>", "run it on the host with these labels that has most room")
        .argParser(several)
        .conflicts("host"),
    )
    .option("--allow-host <hosts>", "other hosts that it may dispatch to, or all", several)
    .option("--parent <id>", "the session to wake with its result")
    .addOption(
      new Option("--subscribe <level>", "whether `report pending` wakes the parent too")
        .choices(Subscription.options)
        .default("results"),
    )
    .option("--supersedes <id>", "take the place of this session, whose work ends as superseded")
    .addOption(keyOption())
    .option(
      "--max-depth <levels>",
      "how many levels it may start below itself; 0 forbids dispatch",
      count,
    )
    .option("--max-children <count>", "how many unfinished children a session may have", count)
    .option("--max-sessions <count>", "how many sessions may ever lie below it", count)
    .option("--file <path>", "read the task from a file")
    .option("--attach", "join its terminal; the task is then optional")
    .allowUnknownOption()
    .action(async (words, flags) => (await import("./commands/run.ts")).run(words, flags));
  command("plan", "run a Markdown backlog; run again, it adds what is new")
    .argument("<file>", "the backlog, or - to read it from standard input")
    .option("--name <name>", "a name to call it by (default: its title)")
    .option("--parallel <count>", "how many of its agents may live at once (default: 4)", count)
    .option("--dry-run", "show the order and all that would stop it, and start nothing")
    .option("--cwd <folder>", "where its tasks work (default: here)")
    .option("--host <host>", "the host that runs it (default: this one)")
    .addOption(envOption())
    .option("--max-tokens <count>", "the tokens that all of its tasks may use", tokens)
    .action(async (file, flags) => (await import("./commands/plan.ts")).plan(file, flags));
  withCheckFlag(command("land", "check the work of a finished session, and put it on a branch"))
    .argument("<id>", ID)
    .option("--into <branch>", "the branch (default: the repository's, or else its base)")
    .addOption(keyOption())
    .action(async (id, flags) => (await import("./commands/plan.ts")).land(id, flags));
  command("init", "propose a .bestir.toml for this repository").action(async (flags) =>
    (await import("./commands/repository.ts")).init(flags),
  );
  command("trust", "let this repository's .bestir.toml run its commands, until it changes").action(
    async (flags) => (await import("./commands/repository.ts")).trust(flags),
  );
  withTermFlags(command("adopt", "make a session of an agent that was started by hand"))
    .argument("<terminal>", "the plain terminal that it runs in, as `term ls` lists it")
    .argument("[task...]", "its first item, or - to read it from standard input")
    .option("--name <name>", "a name to call it by")
    .option("--parent <id>", "the session to wake with its result")
    .option("--file <path>", "read the task from a file")
    .addOption(keyOption())
    .allowUnknownOption()
    .action(async (terminal, words, flags) =>
      (await import("./commands/steering.ts")).adopt(terminal, words, flags),
    );
  withCheckFlag(command("send", "give a session a follow-up, which goes in when it is free"))
    .argument("<id>", ID)
    .argument("[text...]", "the follow-up, or - to read it from standard input")
    .addOption(
      new Option("--if-busy <policy>", "wait for its turn to end, cut that short, or refuse")
        .choices(IfBusy.options)
        .default("queue"),
    )
    .allowUnknownOption()
    .option("--file <path>", FROM_FILE)
    .addOption(keyOption())
    .action(async (id, text, flags) =>
      (await import("./commands/steering.ts")).send(id, text, flags),
    );
  command("report", "inside a session: say how its open item went")
    .addArgument(new Argument("<kind>", "how it went").choices([...ReportKind.options, "complete"]))
    .argument("[text...]", "what the parent is told, or - to read it from standard input")
    .option("--file <path>", FROM_FILE)
    .option("--detach", "be done although children are at work; they run on unheard")
    .allowUnknownOption()
    .action(async (kind, words, flags) =>
      (await import("./commands/in-session.ts")).report(kind, words, flags),
    );
  command("await", "inside a session: arm a wait that will wake it, and return at once")
    .addArgument(new Argument("[kind]", WAIT_HELP.kind).choices(WAIT_KIND_NAMES))
    .argument("[value]", WAIT_HELP.value)
    .option("--all", "hold the children's results for one wake, unless one fails or blocks")
    .option("--timeout <duration>", "wake it anyway after this long (default: 24h)", duration)
    .addOption(keyOption())
    .action(async (kind, value, flags) =>
      (await import("./commands/in-session.ts")).arm(kind, value, flags),
    );
  command("next", "fetch a pull session's items and wakes; they repeat until acknowledged")
    .argument("[id]", `${ID} (default: $BESTIR_SESSION)`)
    .option("--ack <delivery>", "first acknowledge this delivery", count)
    .option("--wait", "block until there is something")
    .option("--timeout <duration>", "with --wait, give up with exit code 124", duration)
    .action(async (id, flags) => (await import("./commands/in-session.ts")).next(id, flags));
  command("wait", "block until a session's latest item has an outcome; exit 0 only for done")
    .argument("<id>", ID)
    .option("--timeout <duration>", "give up with exit code 124 after, say, 90s or 20m", duration)
    .action(async (id, flags) => (await import("./commands/show.ts")).wait(id, flags));
  command("abort", "end a session's work and its processes")
    .argument("<id>", ID)
    .option("--cascade", "and those of every session below it")
    .option("--force", "at once, and even if a person is attached")
    .action(async (id, flags) => (await import("./commands/steering.ts")).abort(id, flags));
  command("halt", "pause: hold new sessions; stop: hold everything and abort what runs; off")
    .addArgument(
      new Argument("[mode]", "leave it out to see the current one").choices(HaltMode.options),
    )
    .action(async (mode, flags) => (await import("./commands/steering.ts")).halt(mode, flags));
  command("clean", "remove this host's worktrees that are finished, clean, and merged or pushed")
    .argument("[id]", "only this session, whose idle process is ended too")
    .option("--dry-run", "say what would go and what would stay, and remove nothing")
    .option("--ignored", "let files that git ignores go with their worktree")
    .action(async (id, flags) => (await import("./commands/clean.ts")).clean(id, flags));
  addScheduleCommands(program, duration);
  program
    .command("mcp")
    .description("serve these powers to an agent, as an MCP server on standard input and output")
    .option("--session <name>", "supervise as this pull session, also after a restart")
    .action(async (flags) => (await import("./commands/mcp.ts")).mcp(flags));

  addInboxCommands(program, duration);

  program.commandsGroup("Look:");
  command("ls", "show the fleet as a tree").action(async (flags) =>
    (await import("./commands/inspecting.ts")).ls(flags),
  );
  command("dashboard", "open the fleet's page in a browser, and print its link")
    .option("--no-open", "only print the link")
    .action(async (flags) => (await import("./commands/dashboard.ts")).dashboard(flags));
  command("show", "show one session")
    .argument("<id>", ID)
    .option("--brief", "a short page for an agent, which begins with whatever is unknown")
    .action(async (id, flags) => (await import("./commands/show.ts")).show(id, flags));
  const wakes = command("wakes", "list the wakes of the fleet, or of one session")
    .argument("[id]", ID)
    .action(async (id, flags) => (await import("./commands/inspecting.ts")).wakes(id, flags));
  wakes
    .command("retry")
    .description("send a dead wake again")
    .argument("<id>", "a wake's id, or a session for all of its dead wakes")
    .option(...JSON_FLAG)
    .action(async (id, _, self) =>
      (await import("./commands/inspecting.ts")).retry(id, self.optsWithGlobals()),
    );
  command("why", "trace a wake or a session: what happened, what holds it up, and what to do")
    .argument("<id>", `a wake's id, or ${ID}`)
    .action(async (id, flags) => (await import("./commands/inspecting.ts")).why(id, flags));
  command("stats", "count wakes, wasted turns, latency and tokens, of the fleet or of one tree")
    .argument("[id]", ID)
    .action(async (id, flags) => (await import("./commands/stats.ts")).stats(id, flags));
  command("screen", "print the screen of a session or terminal")
    .argument("<id>", ID)
    .action(async (id, flags) => (await import("./commands/inspecting.ts")).screen(id, flags));
  program
    .command("attach")
    .description("join a session or terminal; Ctrl-] leaves it running")
    .argument("<id>", ID)
    .action(async (id) => (await import("./commands/attach.ts")).attach(id));

  addTerminalCommands(program);

  program.commandsGroup("The stack:");
  command("up", "start whatever of the local stack is not running")
    .option("-d, --detach", "run it in the background, and return when it is ready")
    .option("--name <name>", "this host's name, before it has work (default: the machine's)")
    .option("--listen <address>", "open the bus to other machines, over TLS, until --listen off")
    .option("--replicas <count>", "on a cluster, how many servers keep each store", count)
    .addOption(new Option("--serve <services...>").hideHelp())
    .action(async (flags) => (await import("./commands/up.ts")).up(flags));
  program
    .command("serve")
    .description("run one part of the stack in the foreground, for a service manager")
    .addArgument(new Argument("<part>", "what to run").choices(["bus", "services"]))
    .action(async (part) => (await import("./commands/serve.ts")).serve(part));
  command("service", "have systemd or launchd run the stack, so that it is back after a reboot")
    .addArgument(new Argument("<action>", "what to do").choices(["install", "uninstall"]))
    .action(async (action, flags) =>
      (await import("./commands/service.ts")).service(action, flags),
    );
  command("down", "stop the services; agents keep running")
    .option("--all", "end the agents too")
    .action(async (flags) => (await import("./commands/down.ts")).down(flags));
  command("status", "show what is running").action(async (flags) =>
    (await import("./commands/status.ts")).status(flags),
  );
  command(
    "doctor",
    "check the server, services, agents, disk and settings; say how to fix each",
  ).action(async (flags) => (await import("./commands/doctor.ts")).doctor(flags));
  command("config", "print each setting, its value and where that comes from").action(
    async (flags) => (await import("./commands/config.ts")).config(flags),
  );
  program
    .command("completion")
    .description("print a script that completes commands, flags and session names")
    .addArgument(
      new Argument("<shell>", "the shell to load it in").choices(["bash", "zsh", "fish"]),
    )
    .action(async (shell) => (await import("./commands/completion.ts")).completion(shell));
  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("./commands/completion.ts")).complete(program, words));
  command("demo", "watch a throwaway fleet survive two kills; needs no API key").action(
    async (flags) => (await import("./demo/demo.ts")).demo(flags),
  );
  command("chaos", "put a throwaway fleet under seeded faults, and count what is lost or doubled")
    .option("--seed <number>", "which series of faults (default: a random one)", count)
    .option("--duration <duration>", "how long the faults go on (default: 20s)", duration)
    .action(async (flags) => (await import("./commands/chaos.ts")).chaos(flags));
  addDataCommands(program, duration);
  addHostCommands(program);
  return program;
}
