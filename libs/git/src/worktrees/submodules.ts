// Commits inside a submodule. The repository around it holds only their ids.
import { join } from "node:path";
import { isPresent } from "@bestir/machine";
import { Git } from "./git.ts";

const SUBMODULE_MODE = "160000";

export async function hasSubmodules(top: string): Promise<boolean> {
  return isPresent(join(top, ".gitmodules"));
}

/** Whether any of these commits is on no remote. Throws if a remote that must be asked cannot be. */
export async function hasUnpushed(git: Git, ...commits: string[]): Promise<boolean> {
  const unpushed = ["rev-list", "--max-count=1", ...commits, "--not", "--remotes"];
  if ((await git.text(...unpushed)) === "") return false;
  // Git keeps no record of which tags a remote has, and a release is often on no branch.
  const offered: string[] = [];
  for (const remote of await git.lines("remote")) {
    offered.push(...(await git.lines("ls-remote", "--", remote)));
  }
  const input = offered.map((line) => `^${line.split("\t")[0]}\n`).join("");
  const [command = "", ...rest] = unpushed;
  return (await git.fed(input).text(command, "--ignore-missing", "--stdin", ...rest)) !== "";
}

/** The submodules that `commit` has moved since it left `base`, to where nobody else could follow. */
export async function unpushedSubmodules(
  top: string,
  env: NodeJS.ProcessEnv,
  base: string,
  commit: string,
): Promise<string[]> {
  const fields = await Git.at(top, env).lines(
    ...["diff", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"],
    ...[`${base}...${commit}`, "--"],
  );
  const unpushed: string[] = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [[, mode, , id = ""], name = ""] = [fields[at]?.split(" ") ?? [], fields[at + 1]];
    if (mode !== SUBMODULE_MODE) continue;
    const inner = Git.at(join(top, name), env);
    const isThere = (await inner.commitOf(id).catch(() => null)) !== null;
    if (!isThere || (await hasUnpushed(inner, id))) unpushed.push(name);
  }
  return unpushed;
}
