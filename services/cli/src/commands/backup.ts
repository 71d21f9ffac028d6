import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { type Bus, checkStores, dumpStores, Replica } from "@bestir/bus";
import { errorCode, Home, VERSION } from "@bestir/machine";
import { FORMAT_VERSION, Refusal, Unavailable } from "@bestir/protocol";
import { type Content, writeArchive } from "../backup/archive.ts";
import { sessionFiles, spooledFiles } from "../backup/host-files.ts";
import { settingsToStore } from "../backup/settings.ts";
import { withBusAlone } from "../backup/with-bus.ts";
import { type OutputFlags, print } from "../output/print.ts";

/** A prune or an archiving during a backup makes it inconsistent, so the backup starts again. */
const BACKUP_TRIES_MAX = 3;

export async function backup(given: string | undefined, flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  const file = await pathFor(given ?? ".");
  const messages = await withBusAlone(home, async (bus) => {
    if (!(await checkStores(bus, home))) {
      throw new Refusal(`The fleet of ${home.root} has never run. Check BESTIR_HOME.`);
    }
    // Some damage shows only when the logs are read, and a backup would hide it.
    await Replica.open(bus, { warn() {} });
    for (let tries = 1; ; tries++) {
      try {
        return await write(file, bus, home);
      } catch (error) {
        if (error instanceof Unavailable && tries < BACKUP_TRIES_MAX) continue;
        if (!(error instanceof Error && "syscall" in error)) throw error;
        throw new Refusal(`Cannot write ${file} (${errorCode(error)}). Choose another path.`);
      }
    }
  });
  const { size: bytes } = await stat(file);
  print(flags, { file, messages, bytes }, () => `Wrote ${file}, with ${messages} stored messages.`);
}

/** In a folder, the file is named for the time. */
async function pathFor(given: string): Promise<string> {
  const stats = await stat(given).catch(() => null);
  if (stats === null) return resolve(given);
  if (!stats.isDirectory()) throw new Refusal(`${given} exists already. Choose another name.`);
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  return resolve(join(given, `bestir-${time}.backup.gz`));
}

/** Returns how many messages it holds. */
async function write(file: string, bus: Bus, home: Home): Promise<number> {
  let messages = 0;
  async function* contents(): AsyncGenerator<Content> {
    // The spool is copied first, so a report that is on its way to the log is in one or in both.
    yield* spooledFiles(home);
    for await (const message of dumpStores(bus)) {
      messages++;
      yield message;
    }
    yield* sessionFiles(home);
    yield* settingsToStore(home);
  }
  const origin = { version: VERSION, host: await home.hostName(), at: Date.now() };
  await writeArchive(file, { bestir: "backup", v: FORMAT_VERSION, ...origin }, contents());
  return messages;
}
