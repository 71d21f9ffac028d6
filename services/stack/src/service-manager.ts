// Putting the stack under systemd or launchd, and taking it out again. The units are in `infra/`.
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { stopStack } from "@bestir/client";
import {
  failureOf,
  type Home,
  ifPresent,
  PtyClient,
  programPath,
  readJson,
  runProgram,
  writeDurably,
  writeJson,
} from "@bestir/machine";
import { FORMAT_VERSION, Refusal } from "@bestir/protocol";
import { readSettings } from "@bestir/settings";
import which from "which";
import * as z from "zod";

const COMMAND_TIMEOUT_MS = 90_000;
const UNIT_FILE_MODE = 0o644;
/** What the units take from the installing shell. Any other line of their file is the user's. */
const VARIABLES = ["PATH", "BESTIR_HOME", "NATS_SERVER_BIN"];

type Command = readonly [string, ...string[]];

interface Manager {
  readonly name: "systemd" | "launchd";
  readonly units: readonly string[];
  readonly folder: string;
  readonly environmentFile: string;
  /** Succeeds if the manager can be reached. */
  readonly probe: Command;
  readonly enable: readonly Command[];
  /** Leaves alone what is running. */
  readonly start: readonly Command[];
  readonly disable: readonly Command[];
}

function managerOf(platform: NodeJS.Platform, env: NodeJS.ProcessEnv): Manager {
  const home = env.HOME ?? homedir();
  if (platform === "darwin") {
    const domain = `gui/${userInfo().uid}`;
    const labels = ["bestir.bus", "bestir.pty-host", "bestir.services"];
    const folder = join(home, "Library", "LaunchAgents");
    const units = labels.map((label) => `${label}.plist`);
    return {
      name: "launchd",
      units,
      folder,
      environmentFile: join(home, ".config", "bestir", "environment"),
      probe: ["launchctl", "print", domain],
      enable: units.map((unit) => ["launchctl", "bootstrap", domain, join(folder, unit)]),
      start: labels.map((label) => ["launchctl", "kickstart", `${domain}/${label}`]),
      disable: labels.map((label) => ["launchctl", "bootout", `${domain}/${label}`]),
    };
  }
  const config = env.XDG_CONFIG_HOME || join(home, ".config");
  const units = ["bestir.service", "bestir-bus.service", "bestir-pty-host.service"];
  return {
    name: "systemd",
    units,
    folder: join(config, "systemd", "user"),
    environmentFile: join(config, "bestir", "environment"),
    probe: ["systemctl", "--user", "daemon-reload"],
    enable: [["systemctl", "--user", "enable", ...units]],
    start: [["systemctl", "--user", "start", ...units]],
    disable: [["systemctl", "--user", "disable", "--now", ...units]],
  };
}

/** `lingers` is set if the install is what turned lingering on, so that only then is it turned off. */
const Installed = z.looseObject({ v: z.literal(FORMAT_VERSION), lingers: z.boolean() });
const markerOf = (home: Home): string => join(home.root, "service.json");

/** Whether a service manager runs this home's stack. If so, nothing else may start any of it. */
export async function hasUnits(home: Home): Promise<boolean> {
  return (await readJson(markerOf(home), Installed)) !== null;
}

export async function startUnits(env: NodeJS.ProcessEnv): Promise<void> {
  for (const command of managerOf(process.platform, env).start) {
    await run(command, env, "`bestir service uninstall` goes back to running without it.");
  }
}

export interface ServiceChange {
  readonly manager: Manager["name"];
  /** The unit files that were written or removed. */
  readonly files: string[];
  readonly environmentFile: string;
  readonly warning: string | null;
}

/** Writes and enables the units, in place of a stack that runs without them. */
export async function installUnits(home: Home, env: NodeJS.ProcessEnv): Promise<ServiceChange> {
  readSettings(env);
  const manager = managerOf(process.platform, env);
  const { name, environmentFile } = manager;
  if ((await which("bestir-pty-host", { path: env.PATH ?? "", nothrow: true })) === null) {
    throw new Refusal(
      "The units run Bestir from the PATH, and it is not there. Install it with `npm install --global`, or in a checkout run `npm link`.",
    );
  }
  await run(
    manager.probe,
    env,
    `Without ${name}, \`bestir up --detach\` still restarts what dies.`,
  );
  const theirs = await takeOver(home, manager, env);
  const earlier = await readJson(markerOf(home), Installed);

  const values: NodeJS.ProcessEnv = { ...env, BESTIR_HOME: home.root };
  const ours = VARIABLES.flatMap((key) => (values[key] ? assignment(key, values[key]) : []));
  await writeDurably(environmentFile, `${[...ours, ...theirs].join("\n")}\n`);
  const templates = join(programPath("cli"), "..", "..", "..", "..", "infra", name);
  for (const unit of manager.units) {
    const text = await readFile(join(templates, unit), "utf8");
    await writeDurably(join(manager.folder, unit), text, UNIT_FILE_MODE);
  }
  // systemd stops a user's units at logout, and starts none at boot, unless the user lingers.
  const mustLinger =
    name === "systemd" && !existsSync(`/var/lib/systemd/linger/${userInfo().username}`);
  const fault = mustLinger ? await faultOf(["loginctl", "enable-linger"], env) : null;
  const lingers = Boolean(earlier?.lingers) || (mustLinger && fault === null);
  await writeJson(markerOf(home), { ...earlier, v: FORMAT_VERSION, lingers });
  for (const command of manager.enable) {
    await run(command, env, "Mend that and try again, or run `bestir service uninstall`.");
  }
  const warning =
    fault &&
    `${fault}, so the fleet runs only while you are logged in. Run \`sudo loginctl enable-linger $USER\`.`;
  return { manager: name, files: filesOf(manager), environmentFile, warning };
}

/** Undoes an install, also one that was made by hand. The fleet's data stays. */
export async function uninstallUnits(home: Home, env: NodeJS.ProcessEnv): Promise<ServiceChange> {
  const manager = managerOf(process.platform, env);
  const { name, environmentFile } = manager;
  const files = filesOf(manager).filter((file) => existsSync(file));
  const installed = await readJson(markerOf(home), Installed);
  if (files.length === 0 && installed === null) {
    return { manager: name, files, environmentFile, warning: null };
  }
  const theirs = await takeOver(home, manager, env);
  for (const file of [...files, markerOf(home)]) await rm(file, { force: true });
  await faultOf(manager.probe, env);
  if (installed?.lingers) await faultOf(["loginctl", "disable-linger"], env);
  if (theirs.length === 0) await rm(environmentFile, { force: true });
  else await writeDurably(environmentFile, `${theirs.join("\n")}\n`);
  const warning =
    theirs.length > 0 ? `${environmentFile} has lines of yours, so it was kept.` : null;
  return { manager: name, files, environmentFile, warning };
}

/** Stops the stack and any units, unless that would cost something. Gives the user's own variables. */
async function takeOver(home: Home, manager: Manager, env: NodeJS.ProcessEnv): Promise<string[]> {
  const text = (await ifPresent(readFile(manager.environmentFile, "utf8"))) ?? "";
  const lines = text.split("\n").filter((line) => line !== "");
  const hasFiles = filesOf(manager).some((file) => existsSync(file));
  const other = lines.find((line) => line.startsWith("BESTIR_HOME="));
  const isOurs = [
    undefined,
    assignment("BESTIR_HOME", home.root),
    `BESTIR_HOME=${home.root}`,
  ].includes(other);
  if (hasFiles && !isOurs) {
    throw new Refusal(
      `The units serve another home. Run \`${other} bestir service uninstall\` first.`,
    );
  }
  const pty = await PtyClient.connect(home).catch(() => null);
  pty?.close();
  if ([...(pty?.terminals.values() ?? [])].some(({ exit }) => exit === null)) {
    throw new Refusal(
      "This restarts pty-host, which would end the terminals that are running. Wait for them, or run `bestir down --all` first.",
    );
  }
  await stopStack(home, { all: false });
  // A unit that is not loaded cannot be disabled, and need not be.
  if (hasFiles) for (const command of manager.disable) await faultOf(command, env);
  const replaced = VARIABLES.filter((key) => key === "BESTIR_HOME" || env[key]);
  return lines.filter((line) => !replaced.some((key) => line.startsWith(`${key}=`)));
}

function filesOf({ folder, units }: Manager): string[] {
  return units.map((unit) => join(folder, unit));
}

/** systemd reads the file itself and launchd's units have `sh` read it. Both know this quoting. */
function assignment(name: string, value: string): string {
  return `${name}="${value.replace(/["\\`$]/g, "\\$&")}"`;
}

async function faultOf([file, ...args]: Command, env: NodeJS.ProcessEnv): Promise<string | null> {
  const result = await runProgram(file, args, { env, timeoutMs: COMMAND_TIMEOUT_MS });
  if (result.kind === "exited" && result.code === 0) return null;
  return `\`${[file, ...args].join(" ")}\` failed (${failureOf(result)})`;
}

async function run(command: Command, env: NodeJS.ProcessEnv, remedy: string): Promise<void> {
  const fault = await faultOf(command, env);
  if (fault !== null) throw new Refusal(`${fault}. ${remedy}`);
}
