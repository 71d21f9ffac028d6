import { fold } from "@bestir/fold";
import { gateway } from "@bestir/gateway";
import { producer } from "@bestir/producer";
import { runner } from "@bestir/runner";
import { runServices } from "@bestir/runtime";
import { wakeRouter } from "@bestir/wake-router";

/** Runs the named services in this process: the same code that their own executables run. */
export function serve(names: readonly string[]): Promise<void> {
  const services = [producer, fold, wakeRouter, runner, gateway].filter(({ name }) =>
    names.includes(name),
  );
  return runServices(services, process.env);
}
