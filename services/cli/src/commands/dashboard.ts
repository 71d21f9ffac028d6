// The fleet's page: dashboard.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  callerOf,
  dashboardLink,
  type GatewayAccess,
  gatewayOrigin,
  Home,
  readGatewayAccess,
  writeDurably,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import type { Command } from "commander";
import * as z from "zod";
import { command } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { startIfNeeded } from "../with-client.ts";

const ROTATE_TIMEOUT_MS = 30_000;
const Failure = z.object({ error: z.object({ message: z.string() }) });

export function addDashboardCommand(program: Command): void {
  command(program, "dashboard", "open the fleet's page in a browser, and print its link")
    .option("--no-open", "only print the link")
    .option("--new-token", "replace the token first, which locks out every page and link so far")
    .action(dashboard);
}

async function dashboard(
  flags: OutputFlags & { open: boolean; newToken?: boolean },
): Promise<void> {
  const home = Home.of(process.env);
  if ((await callerOf(home, process.env)) !== null) {
    throw new Refusal("The dashboard's link is for a person. Ask the user to run this.");
  }
  // Sessions that are started from the page have no other shell to take their keys from.
  await startIfNeeded(process.env);
  if (flags.newToken) await rotateToken(await accessOf(home));
  const url = dashboardLink(await accessOf(home));
  print(flags, { url }, () => url);
  if (flags.open && !flags.json && process.stdout.isTTY) await openInBrowser(home, url);
}

async function accessOf(home: Home): Promise<GatewayAccess> {
  const access = await readGatewayAccess(home);
  if (access !== null) return access;
  throw new Refusal("No gateway runs on this host. Run this where the fleet's gateway does.");
}

/** The gateway does it, since only it can cut off those who are using the old one. */
async function rotateToken(access: GatewayAccess): Promise<void> {
  const response = await fetch(`${gatewayOrigin(access)}/api/token/rotate`, {
    method: "POST",
    headers: { authorization: `Bearer ${access.token}` },
    signal: AbortSignal.timeout(ROTATE_TIMEOUT_MS),
  }).catch(() => {
    throw new Refusal(
      "The gateway does not answer, so the old token may still work. See `bestir status`.",
    );
  });
  if (response.ok) return;
  const failure = Failure.safeParse(await response.json().catch(() => null)).data;
  throw new Refusal(
    failure === undefined || response.status === 404
      ? "The gateway is of an older version, and keeps its token. Restart it, and try again."
      : failure.error.message,
  );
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
