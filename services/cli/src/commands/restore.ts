// Mending a fleet that is not running: restore and salvage.
import {
  type Bus,
  type DumpedMessage,
  ensureStores,
  holdsLiveData,
  loadStores,
  salvageStores,
} from "@bestir/bus";
import { runningServices } from "@bestir/client";
import { listOf, plainText } from "@bestir/core";
import { callerOf, Home } from "@bestir/machine";
import { HostRecord, Refusal } from "@bestir/protocol";
import { type Header, readArchive } from "../backup/archive.ts";
import { restoreFile } from "../backup/host-files.ts";
import { restoreSettings, type StoredSettings } from "../backup/settings.ts";
import { withBusAlone } from "../backup/with-bus.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";

export async function restore(file: string, flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  await refuseSessions(home, "restore a backup");
  const { header, messages, settings, hosts } = await verify(file);
  await withBusAlone(home, async (bus) => {
    await refuseIfInUse(bus, home);
    // Sessions belong to a host by its name, so a home that restores them takes that name too.
    if (bus.address.embedded) await home.setHostName(header.host);
    const isOrigin = (await home.hostName()) === header.host;
    async function* stored(): AsyncGenerator<DumpedMessage> {
      for await (const content of readArchive(file)) {
        if ("subject" in content) yield content;
        else if ("file" in content && isOrigin) await restoreFile(home, content);
      }
    }
    await loadStores(bus, stored());
    await ensureStores(bus, home);
  });
  const { host, at } = header;
  const warnings = [
    ...(settings === null ? [] : [await restoreSettings(home, settings)]),
    ...(hosts.length === 0
      ? []
      : [
          `Hosts and grants are as they were at the backup, even if you have withdrawn them since: ${listOf(hosts)}. Check them with \`bestir host ls\`, and undo any with \`bestir host set\` or \`bestir host remove\`.`,
        ]),
  ];
  for (const warning of warnings) tell(plainText(warning));
  print(flags, { host, at, messages, warnings }, () => {
    const origin = `host ${host} on ${new Date(at).toISOString()}`;
    return `Restored ${messages} messages, backed up by ${origin}. \`bestir up --detach\` takes up the work.`;
  });
}

interface Verified {
  readonly header: Header;
  readonly messages: number;
  readonly settings: StoredSettings | null;
  /** Each host that may connect, or act on others, in a few words. */
  readonly hosts: string[];
}

/** Reads all of the archive, before anything is touched. */
async function verify(file: string): Promise<Verified> {
  let header: Header | null = null;
  let settings: StoredSettings | null = null;
  let messages = 0;
  const hosts: string[] = [];
  for await (const content of readArchive(file)) {
    if ("bestir" in content) header = content;
    else if ("settings" in content) settings = content;
    else if ("subject" in content) {
      messages++;
      hosts.push(...admittedHostIn(content));
    }
  }
  if (header === null) throw new Error(`${file} has no header.`);
  return { header, messages, settings, hosts };
}

function admittedHostIn({ subject, data }: DumpedMessage): string[] {
  const name = /^\$KV\.control\.host\.(.+)$/.exec(subject)?.[1];
  const host = name && data ? HostRecord.safeParse(JSON.parse(data)).data : undefined;
  if (host === undefined || host.removed) return [];
  if (host.allow.length > 0) return [`${name} (granted ${host.allow.join(", ")})`];
  return host.key === null ? [] : [`${name}`];
}

async function refuseIfInUse(bus: Bus, home: Home): Promise<void> {
  if (await holdsLiveData(bus)) {
    const remedy = bus.address.embedded
      ? `Restore into a new BESTIR_HOME, or run \`bestir down --all\` and move ${home.nats}/jetstream aside.`
      : "Restore into an empty server.";
    throw new Refusal(`This fleet has data, which a restore never overwrites. ${remedy}`);
  }
  await refuseIfRunning(bus, home, "restore");
}

export async function salvage(flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  await refuseSessions(home, "salvage the stores");
  const salvaged = await withBusAlone(home, async (bus) => {
    await refuseIfRunning(bus, home, "salvage");
    return salvageStores(bus, home);
  });
  print(flags, salvaged, ({ stores, aborted }) => {
    if (stores.length === 0) return "Nothing has been lost, so nothing was changed.";
    return [
      `Kept what is left of ${stores.join(" and ")}.`,
      aborted.length > 0 &&
        `Aborted ${aborted.join(", ")}, which may have finished already. \`bestir send\` reopens a session.`,
      stores.includes("KV_control") &&
        "Check the halt, the schedules and the hosts: some may be gone.",
      "`bestir up --detach` starts the fleet.",
    ]
      .filter(Boolean)
      .join("\n");
  });
}

async function refuseSessions(home: Home, action: string): Promise<void> {
  if ((await callerOf(home, process.env)) === null) return;
  throw new Refusal(`Only a person may ${action}. Ask the user to run this.`);
}

async function refuseIfRunning(bus: Bus, home: Home, action: string): Promise<void> {
  const isRunning = (await runningServices(home)).some(({ name }) => name !== "nats");
  if (isRunning || (await bus.answers("wake-router"))) {
    throw new Refusal(`The fleet is running. Stop it with \`bestir down --all\`, then ${action}.`);
  }
}
