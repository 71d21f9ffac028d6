import { endProcesses, type Home, PtyClient, registered, withLock } from "@bestir/machine";
import { BUS_SERVICES, processesOf, runningServices, STACK } from "./members.ts";
import { setKeptUp } from "./outages.ts";

/** Longer than pty-host gives its terminals. */
const STOP_GRACE_MS = 15_000;

export interface Stopped {
  readonly stopped: string[];
  /** How many terminals were left running. Null if pty-host would not say. */
  readonly terminals: number | null;
}

/** Stops the stack. pty-host stays while it has live terminals, unless `all` is set. */
export async function stopStack(home: Home, { all }: { all: boolean }): Promise<Stopped> {
  // This refuses a stack that cannot be signalled from here, before anything is changed.
  await processesOf(home, STACK);
  return withLock(home, "stack", async () => {
    const before = await runningServices(home);
    await setKeptUp(home, false);
    await stopServices(home, BUS_SERVICES);
    await stopServices(home, ["watchdog"]);
    if (all) await stopServices(home, ["pty-host"]);
    const terminals = await stopIdlePtyHost(home);
    // A service manager would restart a server that stopped under its unit.
    await stopServices(home, ["bus-unit"]);
    await stopServices(home, ["nats"]);
    const kept = terminals === 0 ? null : "pty-host";
    return { stopped: before.map(({ name }) => name).filter((name) => name !== kept), terminals };
  });
}

/** Ends the registered processes that run any of these services. */
export async function stopServices(home: Home, names: readonly string[]): Promise<void> {
  await endProcesses(await processesOf(home, names), STOP_GRACE_MS);
}

/** Stops pty-host if it is known to have no live terminal. Returns how many it has. */
export async function stopIdlePtyHost(home: Home): Promise<number | null> {
  const terminals = await liveTerminals(home);
  if (terminals === 0) await stopServices(home, ["pty-host"]);
  return terminals;
}

async function liveTerminals(home: Home): Promise<number | null> {
  if (!(await registered(home)).some(({ services }) => services.includes("pty-host"))) return 0;
  const pty = await PtyClient.connect(home, STOP_GRACE_MS).catch(() => null);
  pty?.close();
  return pty && [...pty.terminals.values()].filter(({ exit }) => exit === null).length;
}
