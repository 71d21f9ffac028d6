// The whole fleet at a glance: ls and dashboard.

import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { labelOf, listOf } from "@bestir/core";
import { callerOf, dashboardLink, Home, readGatewayAccess, writeDurably } from "@bestir/machine";
import { Refusal, type SessionView } from "@bestir/protocol";
import type { Command } from "commander";
import { command } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { fleetTree } from "../output/tree.ts";
import { startIfNeeded, withClient } from "../with-client.ts";

export function addOverviewCommands(program: Command): void {
  command(program, "ls", "show the fleet as a tree").action(ls);
  command(program, "dashboard", "open the fleet's page in a browser, and print its link")
    .option("--no-open", "only print the link")
    .action(dashboard);
}

async function ls(flags: OutputFlags): Promise<void> {
  const listed = await withClient(async (client) => {
    const sessions = await client.list();
    const unmerged = new Set(await client.unmerged({ among: sessions }));
    return sessions.map((session) => ({ ...session, unmerged: unmerged.has(session.id) }));
  });
  print(flags, listed, (sessions) =>
    sessions.length === 0
      ? 'No sessions yet. Start one: bestir run "a task"'
      : [
          fleetTree(sessions),
          ...sessions.filter(({ deadWakes }) => deadWakes > 0).map(deadWakesLine),
          ...unmergedLine(sessions.filter(({ unmerged }) => unmerged)),
        ].join("\n"),
  );
}

export function unmergedLine(sessions: readonly SessionView[]): string[] {
  const names = listOf(sessions.map(({ name, id }) => labelOf(name, id)));
  return names === ""
    ? []
    : [`Finished, and merged nowhere: ${names}. \`bestir land ID\` lands one.`];
}

function deadWakesLine({ name, id, deadWakes }: SessionView): string {
  const wakes = deadWakes === 1 ? "A wake" : `${deadWakes} wakes`;
  return `${wakes} could not be delivered to ${labelOf(name, id)}. See \`bestir why ${id}\`.`;
}

async function dashboard(flags: OutputFlags & { open: boolean }): Promise<void> {
  const home = Home.of(process.env);
  if ((await callerOf(home, process.env)) !== null) {
    throw new Refusal("The dashboard's link is for a person. Ask the user to run this.");
  }
  // Sessions that are started from the page have no other shell to take their keys from.
  await startIfNeeded(process.env);
  const access = await readGatewayAccess(home);
  if (access === null) {
    throw new Refusal("No gateway runs on this host. Run this where the fleet's gateway does.");
  }
  const url = dashboardLink(access);
  print(flags, { url }, () => url);
  if (flags.open && !flags.json && process.stdout.isTTY) await openInBrowser(home, url);
}

/** Opens the link through a private file, since every user of the machine can read a command line. */
async function openInBrowser(home: Home, url: string): Promise<void> {
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const isMac = process.platform === "darwin";
  if (!isMac && !DISPLAY && !WAYLAND_DISPLAY) return;
  const page = join(home.run, "dashboard.html");
  await writeDurably(page, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">\n`);
  spawn(isMac ? "open" : "xdg-open", [pathToFileURL(page).href], {
    detached: true,
    stdio: "ignore",
  })
    // The link has been printed, which is enough where nothing can open it.
    .on("error", () => {})
    .unref();
}
