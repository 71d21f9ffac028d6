import { EventEmitter } from "node:events";
import { Home, registerSelf, VERSION } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import type { Logger } from "pino";
import { keepLogsShort } from "./log-files.ts";
import { type Instruments, Monitor } from "./monitor/monitor.ts";

export type { Logger };

export interface ServiceContext extends Instruments {
  readonly name: string;
  readonly home: Home;
  readonly host: string;
  readonly env: NodeJS.ProcessEnv;
  readonly log: Logger;
  /** Aborted when the service is to stop. */
  readonly signal: AbortSignal;
  /** Of all the services in this process. */
  readonly monitor: Monitor;
  /** For what one of them learns first, and the others would learn soon in any case. */
  readonly neighbours: EventEmitter;
}

export interface Service {
  readonly name: string;
  readonly description: string;
  /** Works until the signal is aborted, and has cleaned up when it returns. */
  serve(context: ServiceContext): Promise<void>;
}

/** Lines wait in memory while the log cannot be written. Beyond this, new ones are dropped. */
const LOG_BACKLOG_MAX_BYTES = 1024 * 1024;
const STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGHUP"] as const;

/** Runs services in this process until it is told to stop, or one of them cannot go on. */
export async function runServices(
  services: readonly Service[],
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stop.abort());
  const home = Home.of(env);
  await home.create();
  const host = await home.hostName();
  const root = await createLogger(env);
  const names = services.map((service) => service.name);
  const monitor = new Monitor();
  const shared = { home, host, env, signal: stop.signal, monitor, neighbours: new EventEmitter() };
  const stopMonitor = await serveIfAsked(monitor, names, env);
  const unregister = await registerSelf(home, names);

  keepLogsShort(home, root);

  const results = await Promise.allSettled(
    services.map(async ({ name, serve }) => {
      const log = root.child({ service: name });
      try {
        const instruments = monitor.instrumentsFor(name);
        await serve({ name, log, ...shared, ...instruments });
        log.info("stopped");
      } finally {
        stop.abort();
      }
    }),
  );
  stopMonitor();
  await unregister();
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** pty-host is always a process of its own beside the others, which share its settings. */
async function serveIfAsked(
  monitor: Monitor,
  names: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<() => void> {
  const port = readSetting(env, "monitorPort");
  if (port === null) return () => {};
  const { serveMonitor } = await import("./monitor/server.ts");
  const address = readSetting(env, "monitorAddress");
  return serveMonitor(monitor, address, names.includes("pty-host") ? port + 1 : port);
}

async function createLogger(env: NodeJS.ProcessEnv): Promise<Logger> {
  const { default: pino } = await import("pino");
  const level = readSetting(env, "logLevel");
  const destination = pino.destination({ fd: 2, sync: true, maxLength: LOG_BACKLOG_MAX_BYTES });
  // A log that cannot be written, as on a full disk, must not end the service or its terminals.
  destination.on("error", () => {});
  return pino({ level, base: { pid: process.pid } }, destination);
}

/** The whole of a service's own executable. */
export async function serviceMain(service: Service): Promise<void> {
  const { Command } = await import("commander");
  const name = `bestir-${service.name}`;
  new Command(name)
    .description(service.description)
    .version(VERSION)
    .addHelpText(
      "after",
      "\nState lives in $BESTIR_HOME. Logs go to stderr as JSON. SIGTERM or Ctrl-C stops it cleanly.",
    )
    .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2))
    .parse();
  try {
    await runServices([service], process.env);
  } catch (error) {
    process.stderr.write(`${name}: ${messageOf(error)}\n`);
    process.exitCode = 1;
  }
}
