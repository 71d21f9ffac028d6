// Preloaded into one machine's processes, it puts their clock, and their files' times, out by $SKEW_MS.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const skewMs = Number(process.env.SKEW_MS);
const { now } = Date;
const { stat } = fs.promises;

Date.now = () => now() + skewMs;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length === 0 ? [Date.now()] : args, newTarget),
});
fs.promises.stat = async (...args) => {
  const stats = await stat(...args);
  if (typeof stats.mtimeMs === "number") stats.mtimeMs += skewMs;
  return stats;
};
syncBuiltinESMExports();
