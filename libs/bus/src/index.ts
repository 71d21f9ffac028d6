export * from "./bucket.ts";
export { Bus } from "./connection.ts";
export * from "./control.ts";
export * from "./frames.ts";
export * from "./replica.ts";
export * from "./server-version.ts";
export * from "./stay-connected.ts";
export { ensureStores } from "./stores.ts";
export * from "./terminal-store.ts";
