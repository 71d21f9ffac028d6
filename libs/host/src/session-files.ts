import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { FORMAT_VERSION } from "@bestir/protocol";
import { z } from "zod";
import type { Environment } from "./environment.ts";
import { ifPresent, listFolder, readJson, writeDurably, writeJson } from "./files.ts";
import type { Home } from "./home.ts";

const SavedEnvironment = z.object({
  v: z.literal(FORMAT_VERSION),
  variables: z.record(z.string(), z.string()),
});

/** What a host keeps for one of its sessions. */
export class SessionFiles {
  readonly folder: string;

  constructor(home: Home, session: string) {
    this.folder = home.session(session);
  }

  /** The environment of the first launch. It holds API keys, so it never leaves the host. */
  async environment(): Promise<Environment | null> {
    const saved = await readJson(join(this.folder, "environment.json"), SavedEnvironment);
    return saved?.variables ?? null;
  }

  saveEnvironment(variables: Environment): Promise<void> {
    return writeJson(join(this.folder, "environment.json"), { v: FORMAT_VERSION, variables });
  }

  /** The item that the agent was last given, which a report needs even while the bus is down. */
  async currentItem(): Promise<string | null> {
    const names = await listFolder(join(this.folder, "items"));
    return names.findLast((name) => /^\d+_[^.]+$/.test(name))?.split("_")[1] ?? null;
  }

  /** One file for each item, of which the last counts, so a stale runner cannot turn it back. */
  markItemGiven(position: number, item: string): Promise<void> {
    const name = `${String(position).padStart(9, "0")}_${item}`;
    return writeDurably(join(this.folder, "items", name), "");
  }

  /** The screen as the session's latest process left it. */
  lastScreen(): Promise<string | null> {
    return ifPresent(readFile(join(this.folder, "screen.txt"), "utf8"));
  }

  saveLastScreen(text: string): Promise<void> {
    return writeDurably(join(this.folder, "screen.txt"), text);
  }
}
