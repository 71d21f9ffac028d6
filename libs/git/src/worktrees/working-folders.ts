import { readlink } from "node:fs/promises";
import { errorCode, failureOf, listFolder, runProgram } from "@bestir/machine";

const LSOF_TIMEOUT_MS = 30_000;
/** The process has gone, or is another user's, who cannot enter the home. */
const NOT_OURS = ["ENOENT", "ESRCH", "EACCES", "EPERM"];

/** By pid, the folder that each of this user's processes is in. */
export async function workingFolders(): Promise<Map<number, string>> {
  if (process.platform !== "linux") return foldersFromLsof();
  const folders = new Map<number, string>();
  const note = async (pid: string): Promise<void> => {
    try {
      folders.set(Number(pid), await readlink(`/proc/${pid}/cwd`));
    } catch (error) {
      if (!NOT_OURS.includes(errorCode(error) ?? "")) throw error;
    }
  };
  await Promise.all((await listFolder("/proc")).filter((name) => /^\d+$/.test(name)).map(note));
  return folders;
}

async function foldersFromLsof(): Promise<Map<number, string>> {
  const options = { env: { PATH: "/usr/sbin:/usr/bin" }, timeoutMs: LSOF_TIMEOUT_MS };
  const result = await runProgram("lsof", ["-w", "-d", "cwd", "-F", "pn"], options);
  const output = result.kind === "exited" ? result.stdout : "";
  const rows = [...output.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm)];
  // This process itself is always among them.
  if (rows.length === 0) throw new Error(`lsof failed: ${failureOf(result)}`);
  return new Map(rows.map(([, pid, folder]) => [Number(pid), folder ?? ""]));
}
