// One fleet of several machines: host, join and bus.
import type { HostTerms } from "@bestir/client";
import type { HostView } from "@bestir/protocol";
import type { Command } from "commander";
import { UsageError } from "../exit.ts";
import { command, several } from "../flags.ts";
import { type OutputFlags, print, table } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export function addHostCommands(program: Command): void {
  const host = command(program, "host", "add, list, drain and remove the fleet's hosts")
    .usage("[add|ls|set|drain|remove] [options]")
    .argument("[words...]")
    .action(async ([word], flags, self) => {
      if (word !== undefined) {
        self.error(`unknown command '${word}'. Use add, ls, set, drain or remove.`);
      }
      await ls(flags);
    });
  const withTerms = (name: string, description: string): Command =>
    command(host, name, description)
      .argument("<name>", "the host's name")
      .option("--label <labels>", "what `run --label` can choose it by", several)
      .option("--allow-host <hosts>", "other hosts that it may act on, or all", several);

  withTerms("add", "print the token with which a new machine joins")
    .option("--address <address>", "where that machine reaches the bus, if not as here", several)
    .action(async (name, flags) =>
      (await import("./host-tokens.ts")).add(name, termsIn(flags), flags),
    );
  command(host, "ls", "list the hosts, with their state and load").action(ls);
  withTerms("set", "replace a host's labels or its grant; '' clears one").action(set);
  command(host, "drain", "give a host no new sessions; those that it has go on")
    .argument("<name>", "the host's name")
    .option("--off", "give it sessions again")
    .action(drain);
  command(host, "remove", "revoke a host's token at once")
    .alias("rm")
    .argument("<name>", "the host's name")
    .option("--force", "abort its unfinished sessions")
    .action(async (name, flags) => (await import("./host-tokens.ts")).remove(name, flags));

  command(program, "join", "make this machine a host of another's fleet, and start it")
    .argument("[token]", "what `host add` printed (default: ask, or read standard input)")
    .option("--file <path>", "read the token from a file")
    .option("--no-start", "only keep the token, for a later `bestir up`")
    .action(async (token, flags) => (await import("./host-tokens.ts")).join(token, flags));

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
    .action(async (folder, flags) => (await import("./bus.ts")).init(folder, flags));
}

interface HostFlags extends OutputFlags {
  readonly label?: string[];
  readonly allowHost?: string[];
}

const termsIn = ({ label, allowHost }: HostFlags): HostTerms => ({
  labels: label,
  allow: allowHost,
});

async function ls(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.hosts.list()), describe);
}

async function set(name: string, flags: HostFlags): Promise<void> {
  if (flags.label === undefined && flags.allowHost === undefined) {
    throw new UsageError("Say what to change, with --label or --allow-host.");
  }
  const host = await withClient((client) => client.hosts.set(name, termsIn(flags)));
  print(flags, host, () => describe([host]));
}

async function drain(name: string, flags: OutputFlags & { off?: boolean }): Promise<void> {
  const host = await withClient((client) => client.hosts.set(name, { draining: !flags.off }));
  print(flags, host, ({ draining, sessions }) =>
    draining
      ? `Host ${name} takes no new sessions. It has ${sessions} still to finish.`
      : `Host ${name} takes new sessions again.`,
  );
}

function describe(hosts: readonly HostView[]): string {
  const rows = hosts.map(({ name, state, draining, sessions, capacity, labels, ...grant }) => [
    name,
    draining ? `${state}, draining` : state,
    capacity === null ? `${sessions}` : `${sessions}/${capacity}`,
    grant.confined ? "own" : "fleet's",
    grant.allow.join(",") || "-",
    labels.join(",") || "-",
  ]);
  return table([["HOST", "STATE", "SESSIONS", "CREDENTIAL", "ALLOWED", "LABELS"], ...rows]);
}
