// Finds a nats-server (`nats-binary/`), and starts, watches and restarts the stack's processes.
// Start at `start.ts`. Restarts go from `watcher.ts` and `watchdog.sh`, through the program in
// `main.ts`, to `heal.ts`. What a client also needs, such as status and stopping, is in libs/client.
// Running the services is a separate entry, `@bestir/stack/serve`, since it loads them all.

export { BusFolder, jetstreamBlock, tlsBlock } from "./bus-folder.ts";
export { type Daemon, startDaemon } from "./daemon.ts";
export {
  admitToEmbeddedServer,
  serverEnvironment,
  startEmbeddedServer,
} from "./embedded-server.ts";
export {
  type BusFlags,
  type Endpoint,
  endpointIn,
  endpointText,
  listeningAskedFor,
  listeningOf,
  seenFromOutside,
} from "./listening.ts";
export { locateNatsServer } from "./nats-binary/locate.ts";
export { reachBus } from "./reach-bus.ts";
export { hasUnits, installUnits, uninstallUnits } from "./service-manager.ts";
export { type StartOptions, startStack } from "./start.ts";
export type { Mode } from "./watcher.ts";
