// A plugin for opencode's terminal interface. It runs inside opencode, under Bun, so it needs
// no package but Node's own. It says what the agent is doing, and hands it a session's turns.
import { watch, writeSync } from "node:fs";
import { noteVariables } from "../../actual-environment.ts";
import { exitCodeOf } from "../../signal-exit.ts";
import { opencodeCli } from "../cli.ts";
import type { Api } from "./api.ts";
import { Hosted } from "./hosted.ts";
import type { Orders } from "./notes.ts";
import { StatusFiles, takeOrders } from "./notes.ts";
import { Observer } from "./observer.ts";

/** A change of screen has no event, and a watch on a folder can miss one. */
const LOOK_INTERVAL_MS = 250;
const STDERR = 2;

async function tui(api: Api): Promise<void> {
  const mailbox = process.env.BESTIR_MAILBOX;
  const orders = mailbox ? takeOrders(mailbox) : null;
  if (!mailbox || orders === null) return follow(api);
  try {
    await host(api, mailbox, orders);
  } catch (error) {
    // An agent that exits before its first turn fails at once, with these as its last words.
    api.renderer.destroy();
    writeSync(STDERR, `Bestir cannot drive this opencode: ${wordsOf(error)}\n`);
    process.exit(1);
  }
}

/** For an opencode that a person started. It only looks. */
function follow(api: Api): void {
  const files = new StatusFiles(null);
  const changed = guarded(api, () => {
    const conversation = observer.shown;
    files.tell({ conversation, ...observer.activityOf(conversation) });
  });
  const observer: Observer = new Observer(api, changed);
  keepLooking(api, files, changed);
}

async function host(api: Api, mailbox: string, orders: Orders): Promise<void> {
  const names = opencodeCli.homeVariables ?? [];
  noteVariables(Object.fromEntries(names.map((name) => [name, process.env[name]])));
  const files = new StatusFiles(mailbox);
  let hosted: Hosted | null = null;
  const changed = guarded(api, () => hosted && files.tell(hosted.advance()));
  const observer = new Observer(api, changed);
  const parts = { api, observer, mailbox, orders, changed };
  hosted = await Hosted.start({ ...parts, complain: (error) => complain(api, error) });
  keepLooking(api, files, changed);
  ownUpToSignals();
  try {
    const watcher = watch(mailbox, changed).on("error", () => watcher.close());
    api.lifecycle.onDispose(() => watcher.close());
  } catch {
    // The system has run out of watches, and the timer finds each letter a little later.
  }
}

/** opencode catches these and exits with 0, which would read as a person quitting it. */
function ownUpToSignals(): void {
  for (const signal of ["SIGHUP", "SIGTERM"] as const) {
    if (process.listenerCount(signal) === 0) continue;
    process.prependOnceListener(signal, () => {
      process.exitCode = exitCodeOf(signal);
    });
  }
}

function keepLooking(api: Api, files: StatusFiles, changed: () => void): void {
  const timer = setInterval(changed, LOOK_INTERVAL_MS);
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    files.close();
  });
  changed();
}

/** A full disk must not take the person's opencode down. The next look tries again. */
function guarded(api: Api, work: () => void): () => void {
  let failing = false;
  return () => {
    try {
      work();
      failing = false;
    } catch (error) {
      if (!failing) complain(api, error);
      failing = true;
    }
  };
}

function complain(api: Api, error: unknown): void {
  api.ui.toast({ variant: "error", title: "Bestir", message: wordsOf(error) });
}

function wordsOf(error: unknown): string {
  return error instanceof Error ? error.message : JSON.stringify(error);
}

const plugin: { id: string; tui: typeof tui } = { id: "bestir", tui };
export default plugin;
