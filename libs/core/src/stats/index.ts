export * from "./effects.ts";
export * from "./facts.ts";
export * from "./summary.ts";
export * from "./tokens.ts";
