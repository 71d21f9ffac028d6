export {
  BusAccess,
  type BusAddress,
  busAddress,
  CENTRE_USER,
  embeddedAddress,
  joinedAddress,
} from "./address.ts";
export * from "./bucket.ts";
export * from "./change-log.ts";
export { Bus } from "./connection.ts";
export * from "./control.ts";
export * from "./dump.ts";
export * from "./failover.ts";
export * from "./frames.ts";
export * from "./host-keys.ts";
export * from "./host-records.ts";
export { checkStores, noteReached } from "./integrity.ts";
export * from "./purge.ts";
export * from "./relay.ts";
export * from "./replica.ts";
export { salvageStores } from "./salvage.ts";
export * from "./server-facts.ts";
export { serverTime } from "./server-time.ts";
export * from "./server-version.ts";
export * from "./stay-connected.ts";
export { ensureStores } from "./stores.ts";
export * from "./terminal-store.ts";
export * from "./write-probe.ts";
