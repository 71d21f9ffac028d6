// The fleet's page: dashboard.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { callerOf, dashboardLink, Home, readGatewayAccess, writeDurably } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import type { Command } from "commander";
import { command } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { startIfNeeded } from "../with-client.ts";

export function addDashboardCommand(program: Command): void {
  command(program, "dashboard", "open the fleet's page in a browser, and print its link")
    .option("--no-open", "only print the link")
    .action(dashboard);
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
