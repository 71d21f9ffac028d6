import { basename, dirname } from "node:path";
import { watchFolder } from "@bestir/host";
import type { Stop } from "./sensors/index.ts";

interface Folder {
  readonly listeners: Map<() => void, string>;
  readonly stop: Stop;
}

/** Watches files through one watch on each folder, since all of a user's agents share a folder. */
export class FileChanges {
  readonly #folders = new Map<string, Folder>();

  watch(path: string, onChange: () => void): Stop {
    const folder = this.#folders.get(dirname(path)) ?? this.#open(dirname(path));
    folder.listeners.set(onChange, basename(path));
    return () => {
      if (!folder.listeners.delete(onChange) || folder.listeners.size > 0) return;
      this.#folders.delete(dirname(path));
      folder.stop();
    };
  }

  #open(path: string): Folder {
    const listeners: Folder["listeners"] = new Map();
    const stop = watchFolder(path, (changed) => {
      for (const [listener, name] of listeners) if (name === (changed ?? name)) listener();
    });
    const folder = { listeners, stop };
    this.#folders.set(path, folder);
    return folder;
  }
}
