import { isOutOfSpace } from "@bestir/protocol";
import type { Bus } from "./connection.ts";
import { managerOf } from "./jetstream.ts";
import { DISK_STREAMS } from "./streams.ts";

/**
 * False if a full disk has stopped a store, as it does a newer server's for good. Such a store meets
 * a write with silence, but names its fault when asked to purge, even a subject that holds nothing.
 */
export async function takesWrites(bus: Bus): Promise<boolean> {
  const { streams } = await managerOf(bus);
  const stopped = DISK_STREAMS.map(({ name, subjects }) =>
    streams
      .purge(name, { filter: subjects.replace(">", "_probe") })
      .then(() => false, isOutOfSpace),
  );
  return !(await Promise.all(stopped)).includes(true);
}
