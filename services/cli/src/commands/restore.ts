import { type Bus, type DumpedMessage, ensureStores, holdsLiveData, loadStores } from "@bestir/bus";
import { Home } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { type Header, readArchive } from "../backup/archive.ts";
import { restoreFile } from "../backup/host-files.ts";
import { refuseIfRunning, refuseSessions, withBusAlone } from "../backup/with-bus.ts";
import { type OutputFlags, print } from "../output/print.ts";

export async function restore(file: string, flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  await refuseSessions(home, "restore a backup");
  const { header, messages } = await verify(file);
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
  print(flags, { host, at, messages }, () => {
    const origin = `host ${host} on ${new Date(at).toISOString()}`;
    return `Restored ${messages} messages, backed up by ${origin}. \`bestir up --detach\` takes up the work.`;
  });
}

/** Reads all of the archive, before anything is touched. */
async function verify(file: string): Promise<{ header: Header; messages: number }> {
  let header: Header | null = null;
  let messages = 0;
  for await (const content of readArchive(file)) {
    if ("bestir" in content) header = content;
    else if ("subject" in content) messages++;
  }
  if (header === null) throw new Error(`${file} has no header.`);
  return { header, messages };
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
