import { type FSWatcher, watch } from "node:fs";

/**
 * Calls `onChange` when something in the folder changes, and hands back the way to stop. A system
 * can run out of watches or drop an event, so this only makes a poll prompt. It never replaces one.
 */
export function watchFolder(path: string, onChange: () => void): () => void {
  const watcher: FSWatcher | undefined = watchNames(path, () => onChange())?.on("error", () =>
    watcher?.close(),
  );
  return () => watcher?.close();
}

/** Tells which file changed, if known. Null while the folder does not exist, or the system is out of watches. */
export function watchNames(
  path: string,
  onChange: (name: string | null) => void,
): FSWatcher | null {
  try {
    return watch(path, (_event, name) => onChange(name));
  } catch {
    return null;
  }
}
