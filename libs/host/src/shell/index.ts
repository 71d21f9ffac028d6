export * from "./launch.ts";
export * from "./marks.ts";
