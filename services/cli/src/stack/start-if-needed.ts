import { missingServices } from "@bestir/client";
import { Home } from "@bestir/host";
import { tell } from "../output/print.ts";

/** For commands that create something, so that a first use needs no `bestir up`. */
export async function startIfNeeded(): Promise<void> {
  const home = Home.of(process.env);
  if ((await missingServices(home, process.env)).length === 0) return;
  const { startStack } = await import("./start.ts");
  await startStack({ home, env: process.env, progress: tell });
}
