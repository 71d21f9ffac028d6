export * from "./file.ts";
export { parseDuration } from "./kinds.ts";
export * from "./profiles.ts";
export * from "./read.ts";
export * from "./table.ts";
