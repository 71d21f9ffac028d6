import { Bus, busAddress, takesWrites } from "@bestir/bus";
import { runningServices, stopServices } from "@bestir/client";
import type { Home } from "@bestir/machine";

/** Stops an embedded server that a full disk has left unable to write, so that `up` starts another. */
export async function stopSpentServer(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  if (!(await runningServices(home)).some(({ name }) => name === "nats")) return;
  // One that cannot be asked is left for the start itself to tell of.
  const isSound = await busAddress(home, env)
    .then((address) => Bus.connect(address, "bestir"))
    .then(async (bus) => {
      try {
        return !bus.address.embedded || (await takesWrites(bus));
      } finally {
        await bus.close();
      }
    })
    .catch(() => true);
  if (isSound) return;
  progress("The bus takes no writes, as after a full disk, so it is being restarted.");
  await stopServices(home, ["nats"]);
}
