import { needsStart } from "@bestir/client";
import { Home } from "@bestir/machine";
import { tell } from "../output/print.ts";

/** For commands that create something, so that a first use needs no `bestir up`. */
export async function startIfNeeded(): Promise<void> {
  const home = Home.of(process.env);
  if (!(await needsStart(home, process.env))) return;
  const { startStack } = await import("./start.ts");
  await startStack({ home, env: process.env, progress: tell });
}
