import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import {
  ifPresent,
  listFolder,
  listFolderQuickly,
  readJson,
  writeDurably,
  writeJson,
} from "../files/files.ts";
import type { Environment } from "../processes/environment.ts";
import type { Home } from "./home.ts";

/** `<position>_<item>`. Temp files do not match. */
const GIVEN = /^\d+_([^.]+)$/;

const SavedEnvironment = z.object({
  v: z.literal(FORMAT_VERSION),
  variables: z.record(z.string(), z.string()),
  /** Of a session with a profile: its arguments, and the variables as they would be without it. */
  profile: z
    .object({ args: z.array(z.string()), hostVariables: z.record(z.string(), z.string()) })
    .optional(),
  /** Whether the session is a shell command, and no agent. */
  isScript: z.boolean().optional(),
});
export type SavedEnvironment = z.infer<typeof SavedEnvironment>;

/** What a host keeps for one of its sessions. */
export class SessionFiles {
  readonly folder: string;

  constructor(home: Home, session: string) {
    this.folder = home.session(session);
  }

  /** The environment of the first launch. It holds API keys, so it never leaves the host. */
  async environment(): Promise<Environment | null> {
    return (await this.savedEnvironment())?.variables ?? null;
  }

  savedEnvironment(): Promise<SavedEnvironment | null> {
    return readJson(join(this.folder, "environment.json"), SavedEnvironment);
  }

  saveEnvironment(saved: Omit<SavedEnvironment, "v">): Promise<void> {
    return writeJson(join(this.folder, "environment.json"), { v: FORMAT_VERSION, ...saved });
  }

  /** The item that the agent was last given, which a report needs even while the bus is down. */
  async currentItem(): Promise<string | null> {
    return (await this.itemsGiven()).at(-1) ?? null;
  }

  async itemsGiven(): Promise<string[]> {
    const names = await listFolderQuickly(join(this.folder, "items"));
    return names.flatMap((name) => GIVEN.exec(name)?.[1] ?? []);
  }

  async unmarkItem(item: string): Promise<void> {
    for (const name of await listFolder(join(this.folder, "items"))) {
      if (name.endsWith(`_${item}`)) await rm(join(this.folder, "items", name), { force: true });
    }
  }

  /** Each item has a file of its own, and the last counts, so a stale runner cannot turn it back. */
  async markItemGiven(position: number, item: string): Promise<void> {
    const [folder, prefix] = [join(this.folder, "items"), String(position).padStart(9, "0")];
    await writeDurably(join(folder, `${prefix}_${item}`), "");
    const earlier = (await listFolderQuickly(folder)).filter(
      (name) => GIVEN.test(name) && name < prefix,
    );
    await Promise.all(earlier.map((name) => rm(join(folder, name), { force: true })));
  }

  /** The screen as the session's latest process left it. */
  lastScreen(): Promise<string | null> {
    return ifPresent(readFile(join(this.folder, "screen.txt"), "utf8"));
  }

  saveLastScreen(text: string): Promise<void> {
    return writeDurably(join(this.folder, "screen.txt"), text);
  }
}
