import type { Bus } from "./connection.ts";
import { clientOf, isLostRace } from "./jetstream.ts";
import { DISK_STREAMS, infoOf } from "./stores.ts";

/**
 * False if a disk store has stopped taking writes, as a newer server's does for good once one has
 * failed. Each is offered a write that a sound store turns down, so nothing is stored.
 */
export async function takesWrites(bus: Bus): Promise<boolean> {
  const expect = { lastSequence: Number.MAX_SAFE_INTEGER };
  const answers = DISK_STREAMS.map(async ({ name, subjects }) => {
    if ((await infoOf(bus, name)) === null) return true;
    return clientOf(bus)
      .publish(subjects.replace(">", "probe"), "", { expect })
      .then(() => true, isLostRace);
  });
  return !(await Promise.all(answers)).includes(false);
}
