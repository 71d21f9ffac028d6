import { BUS_SERVICES, membersOf, missingServices, stopServices } from "@bestir/client";
import { Home, registerSelf, withLock } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { readSetting, readSettings } from "@bestir/settings";
import { hasUnits, startEmbeddedServer } from "@bestir/stack";
import { tell } from "../output/print.ts";

const SERVER_CHECK_INTERVAL_MS = 1_000;

/** Runs one part of the stack in the foreground, for a service manager that runs the others too. */
export async function serve(part: "bus" | "services"): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  readSettings(env);
  const members = await membersOf(home);
  if (part === "services") {
    const { serve } = await import("@bestir/stack/serve");
    return serve(
      BUS_SERVICES.filter((name) => members.includes(name)),
      (await hasUnits(home)) ? "unit" : null,
    );
  }
  if (members.includes("nats") && readSetting(env, "natsUrl") === null) return serveBus(home, env);
  tell("This home's bus runs elsewhere, so there is none to serve.");
}

/** Stands for the embedded server: it fails when that dies, and stops it when it is stopped. */
async function serveBus(home: Home, env: NodeJS.ProcessEnv): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop.abort());
  const isDown = async (): Promise<boolean> => (await missingServices(home, env)).includes("nats");
  const unregister = await withLock(home, "stack", async () => {
    if (await isDown()) await startEmbeddedServer(home, env, tell);
    // `bestir down` stops this first, so that the manager sees no failure.
    return registerSelf(home, ["bus-unit"]);
  });
  try {
    while (!stop.signal.aborted) {
      if (await isDown()) throw new Refusal(`nats-server has stopped. See ${home.logs}.`);
      await pause(SERVER_CHECK_INTERVAL_MS, stop.signal);
    }
    await stopServices(home, ["nats"]);
  } finally {
    await unregister();
  }
}
