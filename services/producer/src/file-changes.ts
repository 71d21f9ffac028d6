import type { FSWatcher } from "node:fs";
import { basename, dirname } from "node:path";
import { watchNames } from "@bestir/machine";

/**
 * Watches files through one watch on each folder, since all of a user's agents share a folder. A
 * watch can fail or drop an event, so this only makes a poll prompt.
 */
export class FileChanges {
  /** By folder. */
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #files = new Map<() => void, { folder: string; name: string }>();

  /** A listener follows one file. Asking again costs nothing, and retries a watch that failed. */
  follow(path: string, listener: () => void): void {
    const folder = dirname(path);
    if (this.#files.get(listener)?.folder !== folder) this.forget(listener);
    this.#files.set(listener, { folder, name: basename(path) });
    if (this.#watchers.has(folder)) return;
    const watcher = watchNames(folder, (changed) => {
      for (const [hear, file] of this.#files) {
        if (file.folder === folder && file.name === (changed ?? file.name)) hear();
      }
    })?.on("error", () => this.#watchers.delete(folder));
    if (watcher) this.#watchers.set(folder, watcher);
  }

  forget(listener: () => void): void {
    const folder = this.#files.get(listener)?.folder;
    if (folder === undefined) return;
    this.#files.delete(listener);
    if ([...this.#files.values()].some((file) => file.folder === folder)) return;
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }
}
