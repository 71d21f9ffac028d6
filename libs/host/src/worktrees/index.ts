export * from "./clean.ts";
export { Git } from "./git.ts";
export { WorktreeMaker } from "./make.ts";
export * from "./news.ts";
export * from "./plan.ts";
