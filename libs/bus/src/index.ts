// The bus: Bestir's streams and buckets, and the only code that knows NATS.
//
//   connection/  One connection (`Bus`), and how a service keeps one (`stayConnected`). Start here.
//   stores/      The `Stores` interface: direct at the centre, relayed on a joined host.
//   readers/     Live copies of what is stored. `Replica` is the ledger, and the way to add to it.
//   upkeep/      Making, checking, archiving, pruning, backing up and salvaging the stores, at the centre.
//   hosts/       The names and keys of hosts, and the centre's side of the relay.
//
// On a cluster:
//
// - A service that has reached no leader for 10 s moves to another server.
// - Reads go to a store's leader, and an answer from a store that has none is not used. A leader
//   that has just been cut off can still answer with the past, but every decision is a
//   compare-and-set, which it cannot win.

export {
  BusAccess,
  type BusAddress,
  busAddress,
  CENTRE_USER,
  embeddedAddress,
  joinedAddress,
} from "./connection/address.ts";
export { Bus } from "./connection/bus.ts";
export {
  authorisationWarning,
  authorisesSoundly,
  isSupportedServer,
  SERVER_VERSION_MIN,
  survivesPowerLoss,
} from "./connection/server-version.ts";
export {
  FAILOVER_MS,
  leaseOn,
  leaveIfStranded,
  stayConnected,
} from "./connection/stay-connected.ts";
export { Feeds } from "./hosts/feeds.ts";
export {
  centreUserFor,
  keyIdOf,
  newKeyPair,
  presenceOf,
  publicKeyOf,
  serverUserFor,
  takeHostName,
} from "./hosts/identity.ts";
export { relayHandlers } from "./hosts/relay.ts";
export { ChangeLog, type Written } from "./readers/change-log.ts";
export { Control } from "./readers/control.ts";
export { entriesToReplay, Replica } from "./readers/replica.ts";
export {
  endOfFrames,
  followFrames,
  type PlacedFrame,
  publishFrame,
  purgeFrames,
  RECENT_KEY,
  TerminalStore,
} from "./readers/terminals.ts";
export { Bucket, changeHost } from "./stores/bucket.ts";
export type { Revised, StreamPlace } from "./stores/stores.ts";
export { archiveGroups, purgeMarked } from "./upkeep/archiving.ts";
export {
  type DumpedMessage,
  dumpStores,
  holdsLiveData,
  isStoredSubject,
  loadStores,
} from "./upkeep/dump.ts";
export {
  type StoreFacts,
  serverPlace,
  serverTime,
  storeFacts,
  takesWrites,
} from "./upkeep/health.ts";
export { checkStores, noteReached } from "./upkeep/integrity.ts";
export { ensureStores } from "./upkeep/provision.ts";
export { salvageStores } from "./upkeep/salvage.ts";
