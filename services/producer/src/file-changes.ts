import { type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";

interface Folder {
  /** By listener, the name of its file. */
  readonly listeners: Map<() => void, string>;
  watcher: FSWatcher | null;
}

/**
 * Watches files through one watch on each folder, since all of a user's agents share a folder. A
 * watch can fail or drop an event, so this only makes a poll prompt.
 */
export class FileChanges {
  readonly #folders = new Map<string, Folder>();
  readonly #paths = new Map<() => void, string>();

  /** A listener follows one file. Asking again costs nothing, and retries a watch that failed. */
  follow(path: string, listener: () => void): void {
    if (this.#paths.get(listener) !== path) this.forget(listener);
    const folder = this.#folders.get(dirname(path)) ?? { listeners: new Map(), watcher: null };
    this.#folders.set(dirname(path), folder);
    this.#paths.set(listener, path);
    folder.listeners.set(listener, basename(path));
    folder.watcher ??= open(dirname(path), folder);
  }

  forget(listener: () => void): void {
    const path = this.#paths.get(listener);
    if (path === undefined) return;
    this.#paths.delete(listener);
    const folder = this.#folders.get(dirname(path));
    folder?.listeners.delete(listener);
    if (folder?.listeners.size !== 0) return;
    folder.watcher?.close();
    this.#folders.delete(dirname(path));
  }
}

/** Null while the folder does not exist, or the system is out of watches. */
function open(path: string, folder: Folder): FSWatcher | null {
  try {
    return watch(path, (_event, changed) => {
      for (const [listener, name] of folder.listeners) if (name === (changed ?? name)) listener();
    }).on("error", () => {
      folder.watcher = null;
    });
  } catch {
    return null;
  }
}
