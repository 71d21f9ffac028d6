// The healer: the short-lived program behind restarts. It reads a `Suspicion` from its input and acts on it, or
// with the argument `alert` reads an alert and sends it. Its output goes to `logs/watchdog.log`.
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ALERT_RETRY_DELAYS_MS } from "@bestir/core";
import { channelsOf } from "@bestir/gateway/channels";
import { Home, registered } from "@bestir/machine";
import { Alert, messageOf } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { Healer, log, Suspicion } from "./heal.ts";

/** Tells `watchdog.sh` that the services which it watched are gone. */
const EXIT_WATCHER_GONE = 64;
/** Those of the first minute and a half. The outage stays in `bestir status` in any case. */
const ALERT_RETRIES = 4;

async function heal(seen: Suspicion): Promise<void> {
  const home = Home.of(process.env);
  await new Healer(home, seen).run();
  const isWatcherAlive = (await registered(home)).some(({ pid }) => pid === seen.watcher);
  if (!isWatcherAlive) process.exitCode = EXIT_WATCHER_GONE;
}

/** Not by way of the gateway, which may be what is down, and which a joined host does not have. */
async function send(alert: Alert, env: NodeJS.ProcessEnv): Promise<void> {
  if (readSetting(env, "alertOn")?.includes("outage") === false) return;
  // They are read one by one, since a mistake in another setting may be the cause of the outage.
  const settings = {
    alertDesktop: readSetting(env, "alertDesktop"),
    alertWebhook: readSetting(env, "alertWebhook"),
    alertFormat: readSetting(env, "alertFormat"),
    alertCommand: readSetting(env, "alertCommand"),
  };
  const sending = [...channelsOf(settings, env)].map(async ([name, channel]) => {
    for (const delayMs of [0, ...ALERT_RETRY_DELAYS_MS.slice(0, ALERT_RETRIES)]) {
      await sleep(delayMs);
      const cause = await channel(alert).then(() => null, messageOf);
      if (cause === null) return;
      log(`The ${name} alert was not sent: ${cause}`);
    }
  });
  await Promise.all(sending);
}

// A log that cannot be written, as on a full disk, must not prevent a restart.
process.stderr.on("error", () => {});
json(process.stdin)
  .then((input) =>
    process.argv[2] === "alert"
      ? send(Alert.parse(input), process.env)
      : heal(Suspicion.parse(input)),
  )
  .catch((error: unknown) => {
    log(messageOf(error));
    process.exitCode = 1;
  });
