import type { StatsFs } from "node:fs";
import { stat, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { type Home, ifPresent, listFolder } from "@bestir/machine";
import { inspectSettings, settingsFileOf } from "@bestir/settings";
import { type Finding, found, ok } from "./finding.ts";

const MIB = 1024 * 1024;
const FREE_WARN_BYTES = 1024 * MIB;
const FREE_FAIL_BYTES = 100 * MIB;
const INODES_FREE_MIN = 1_000;
const READABLE_BY_OTHERS = 0o044;
const ENTERABLE_BY_OTHERS = 0o011;

export async function settingsFindings(home: Home, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const file = settingsFileOf(env);
  const mend = "Correct it. Until then `bestir up` refuses to start.";
  if (file.fault !== null) return [found("fail", "settings", file.fault, mend)];
  const { faults } = inspectSettings(env);
  if (faults.length > 0) return faults.map((fault) => found("fail", "settings", fault, mend));
  if (!file.exists) return [ok("settings", "Valid. There is no settings file.")];
  const [own, folder] = await Promise.all([stat(file.path), stat(home.root)]);
  if (own.mode & READABLE_BY_OTHERS && folder.mode & ENTERABLE_BY_OTHERS) {
    const detail = `Other users can read ${file.path}, and any keys in it.`;
    return [found("warn", "settings", detail, `Run chmod 700 on ${home.root}.`)];
  }
  return [ok("settings", `${file.path} is valid.`)];
}

export async function diskFindings(home: Home): Promise<Finding[]> {
  const findings = [spaceFinding(home.root, await nearestFileSystem(home.root))];
  const spooled = await listFolder(home.spool);
  const waiting = spooled.filter((name) => name.endsWith(".json")).length;
  const setAside = spooled.filter((name) => name.endsWith(".set-aside")).length;
  if (waiting > 0) {
    const fix = "They go in once the bus and the runner are up.";
    findings.push(found("warn", "spool", `${waiting} report(s) wait for the bus.`, fix));
  }
  if (setAside > 0) {
    const fix = `Read the .set-aside files in ${home.spool}, then remove them.`;
    findings.push(found("warn", "spool", `${setAside} report(s) could not be stored.`, fix));
  }
  return findings;
}

type Space = Pick<StatsFs, "bavail" | "bsize" | "files" | "ffree">;

export function spaceFinding(path: string, { bavail, bsize, files, ffree }: Space): Finding {
  const free = bavail * bsize;
  const size =
    free < 1024 * MIB ? `${Math.floor(free / MIB)} MiB` : `${(free / 1024 / MIB).toFixed(1)} GiB`;
  const detail = `${size} is free for ${path}.`;
  const fix = "Free some. `bestir prune` and `bestir clean` remove what finished work has left.";
  // `files` is zero on a file system that has no fixed number of inodes.
  if (files > 0 && ffree < INODES_FREE_MIN) {
    return found("fail", "disk", `Only ${ffree} more files can be made in ${path}.`, fix);
  }
  if (free >= FREE_WARN_BYTES) return ok("disk", detail);
  return found(free < FREE_FAIL_BYTES ? "fail" : "warn", "disk", detail, fix);
}

/** The home may be yet to be made. */
async function nearestFileSystem(path: string): Promise<Space> {
  return (await ifPresent(statfs(path))) ?? nearestFileSystem(dirname(path));
}
