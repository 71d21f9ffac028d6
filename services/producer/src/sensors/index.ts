export * from "./checkout.ts";
export * from "./foreground.ts";
export * from "./git.ts";
export * from "./pull-request.ts";
export type { GitReading } from "./read-git.ts";
export type { Stop } from "./shared-watch.ts";
