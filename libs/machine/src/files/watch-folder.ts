import { watch } from "node:fs";

/**
 * Calls `onChange` when something in the folder changes, and hands back the way to stop. A system
 * can run out of watches or drop an event, so this only makes a poll prompt. It never replaces one.
 */
export function watchFolder(path: string, onChange: () => void): () => void {
  try {
    const watcher = watch(path, () => onChange()).on("error", () => watcher.close());
    return () => watcher.close();
  } catch {
    return () => {};
  }
}
