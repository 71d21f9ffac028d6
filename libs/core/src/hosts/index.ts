export * from "./clock.ts";
export * from "./confinement.ts";
export * from "./placement.ts";
export * from "./record.ts";
export * from "./share.ts";
