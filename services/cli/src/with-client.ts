import type { Client, ClientOptions } from "@bestir/client";
import { autostartEnvironment, Home } from "@bestir/machine";
import { tell } from "./output/print.ts";

export async function withClient<T>(
  work: (client: Client) => Promise<T>,
  start?: ClientOptions["start"],
): Promise<T> {
  const { Client } = await import("@bestir/client");
  const client = new Client({ env: process.env, start });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

/** For commands that create something, so that a first use needs no `bestir up`. */
export async function startIfNeeded(
  env: NodeJS.ProcessEnv = autostartEnvironment(process.env),
): Promise<void> {
  const home = Home.of(process.env);
  const { needsStart } = await import("@bestir/client");
  if (!(await needsStart(home, process.env))) return;
  const { startStack } = await import("@bestir/stack");
  await startStack({ home, env, progress: tell });
}
