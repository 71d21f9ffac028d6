import { needsStart } from "@bestir/client";
import { autostartEnvironment, Home } from "@bestir/machine";
import { tell } from "../output/print.ts";

/** For commands that create something, so that a first use needs no `bestir up`. */
export async function startIfNeeded(
  env: NodeJS.ProcessEnv = autostartEnvironment(process.env),
): Promise<void> {
  const home = Home.of(process.env);
  if (!(await needsStart(home, process.env))) return;
  const { startStack } = await import("./start.ts");
  await startStack({ home, env, progress: tell });
}
