import { fold } from "@bestir/fold";
import { gateway } from "@bestir/gateway";
import { producer } from "@bestir/producer";
import { runner } from "@bestir/runner";
import { runServices } from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { wakeRouter } from "@bestir/wake-router";
import { type Mode, watcher } from "./watcher.ts";

/**
 * Runs the named services in this process: the same code that their own executables run. With no
 * `mode`, something that Bestir knows nothing of restarts them, and they watch nothing.
 */
export function serve(names: readonly string[], mode: Mode | null): Promise<void> {
  const services = [producer, fold, wakeRouter, runner, gateway].filter(({ name }) =>
    names.includes(name),
  );
  if (mode !== null && readSetting(process.env, "restart")) services.push(watcher(mode));
  return runServices(services, process.env);
}
