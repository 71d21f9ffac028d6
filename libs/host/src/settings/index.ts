export { parseDuration } from "./kinds.ts";
export * from "./read.ts";
export * from "./table.ts";
