// Running the stack, and checking on it. Most of these load far more code than a client needs, so
// each has a file that is loaded only when it runs.

import { Argument, type Command, Option } from "commander";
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
    .action(async (part) => (await import("./serve.ts")).serve(part));
  command(
    program,
    "service",
    "have systemd or launchd run the stack, so that it is back after a reboot",
  )
    .addArgument(new Argument("<action>", "what to do").choices(["install", "uninstall"]))
    .action(async (action, flags) => (await import("./service.ts")).service(action, flags));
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
