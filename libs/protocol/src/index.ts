export * from "./ids.ts";
export * from "./refusal.ts";
