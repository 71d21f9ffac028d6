// Running the stack, checking on it, and looking after what it stores. Most of these load far more
// code than a client needs, so they are in files that are loaded only when they run.
import { Argument, type Command, Option } from "commander";
import ms from "ms";
import { command, count, duration } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export function addStackCommands(program: Command): void {
  command(program, "up", "start whatever of the local stack is not running")
    .option("-d, --detach", "run it in the background, and return when it is ready")
    .option("--name <name>", "this host's name, before it has work (default: the machine's)")
    .option("--listen <address>", "open the bus to other machines, over TLS, until --listen off")
    .option("--replicas <count>", "on a cluster, how many servers keep each store", count)
    .addOption(new Option("--serve <services...>").hideHelp())
    .action(async (flags) => (await import("./up.ts")).up(flags));
  program
    .command("serve")
    .description("run one part of the stack in the foreground, for a service manager")
    .addArgument(new Argument("<part>", "what to run").choices(["bus", "services"]))
    .action(async (part) => (await import("./up.ts")).serve(part));
  command(
    program,
    "service",
    "have systemd or launchd run the stack, so that it is back after a reboot",
  )
    .addArgument(new Argument("<action>", "what to do").choices(["install", "uninstall"]))
    .action(async (action, flags) => (await import("./up.ts")).service(action, flags));
  command(program, "down", "stop the services; agents keep running")
    .option("--all", "end the agents too")
    .action(down);
  command(program, "status", "show what is running").action(async (flags) =>
    (await import("./status.ts")).status(flags),
  );
  command(
    program,
    "doctor",
    "check the server, services, agents, disk and settings; say how to fix each",
  ).action(async (flags) => (await import("./doctor.ts")).doctor(flags));
  command(program, "config", "print each setting, its value and where that comes from").action(
    async (flags) => (await import("./config.ts")).config(flags),
  );
  program
    .command("completion")
    .description("print a script that completes commands, flags and session names")
    .addArgument(
      new Argument("<shell>", "the shell to load it in").choices(["bash", "zsh", "fish"]),
    )
    .action(async (shell) => (await import("./completion.ts")).completion(shell));
  program
    .command("__complete [words...]", { hidden: true })
    .action(async (words) => (await import("./completion.ts")).complete(program, words));
  command(program, "demo", "watch a throwaway fleet survive two kills and land a change").action(
    async (flags) => (await import("../demo/demo.ts")).demo(flags),
  );
  command(
    program,
    "chaos",
    "put a throwaway fleet under seeded faults, and count what is lost or doubled",
  )
    .option("--seed <number>", "which series of faults (default: a random one)", count)
    .option("--duration <duration>", "how long the faults go on (default: 20s)", duration)
    .option("--self-restart", "run the stack as `up` does, and leave its restarts to it")
    .action(async (flags) => (await import("./chaos.ts")).chaos(flags));
  command(
    program,
    "backup",
    "write all sessions, wakes and schedules to one file; safe while running",
  )
    .argument("[path]", "a new file, or a folder to put one in (default: here)")
    .action(async (path, flags) => (await import("./backup.ts")).backup(path, flags));
  command(program, "restore", "fill an empty fleet from a backup")
    .argument("<file>", "what `bestir backup` wrote")
    .action(async (file, flags) => (await import("./restore.ts")).restore(file, flags));
  command(
    program,
    "salvage",
    "go on with what is left of damaged stores, aborting work that is in doubt",
  ).action(async (flags) => (await import("./restore.ts")).salvage(flags));
  command(program, "prune", "remove closed trees now, rather than at the next hourly sweep")
    .option(
      "--older-than <duration>",
      "how long a tree has been still (default: the retention setting)",
      duration,
    )
    .option("--dry-run", "only count them")
    .action(prune);
}

async function down(flags: OutputFlags & { all?: boolean }): Promise<void> {
  const result = await withClient((client) => client.stack.down(flags));
  print(flags, result, ({ stopped, terminals }) => {
    const done =
      stopped.length === 0 ? "No service was running." : `Stopped ${stopped.join(", ")}.`;
    if (terminals === 0) return done;
    if (terminals === 1) return `${done} 1 terminal keeps running; \`bestir down --all\` ends it.`;
    return `${done} ${terminals ?? "The"} terminals keep running; \`bestir down --all\` ends them.`;
  });
}

interface PruneFlags extends OutputFlags {
  readonly olderThan?: number;
  readonly dryRun?: boolean;
}

async function prune(flags: PruneFlags): Promise<void> {
  const { olderThan: olderThanMs, dryRun = false } = flags;
  const pruned = await withClient((client) => client.prune({ olderThanMs, dryRun }));
  print(flags, pruned, ({ trees, sessions, olderThanMs }) => {
    if (trees === 0) return `No closed tree is older than ${ms(olderThanMs)}.`;
    const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;
    const verb = dryRun ? "Would prune" : "Pruned";
    return `${verb} ${count(trees, "closed tree")}, with ${count(sessions, "session")}.`;
  });
}
