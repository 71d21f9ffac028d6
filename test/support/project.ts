import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { Fleet } from "./fleet.ts";

/** A running fleet whose working folder is a user's checkout of `main`, with these files committed. */
export async function project(files = { "a.txt": "one\n" }, env = {}) {
  const fleet = new Fleet(env);
  const { cwd } = fleet;
  const sh = (script, at = cwd) =>
    execFileSync("/bin/sh", ["-ec", script], {
      cwd: at,
      env: fleet.env,
      encoding: "utf8",
      stdio: "pipe",
    }).trimEnd();
  const write = (name, text) => {
    fs.mkdirSync(dirname(join(cwd, name)), { recursive: true });
    fs.writeFileSync(join(cwd, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  sh(`git config --global user.name User; git config --global user.email user@example.com
    git init -q -b main; git add -A; git commit -qm start`);
  await fleet.up();
  const { client } = fleet;
  return {
    fleet,
    client,
    sh,
    write,
    /** Starts a shell task, or with `agent` another kind, and gives its id. */
    run: async (name, prompt, options = {}) =>
      (await client.run({ agent: "exec", name, prompt, cwd, ...options })).id,
    /** Waits for the outcome, which must be of this kind. */
    async ends(id, kind = "done") {
      const session = await client.wait(id, { timeoutMs: 80_000 });
      expect(
        session.outcome,
        JSON.stringify([session.status, session.summary, session.checks]),
      ).toMatchObject({ kind });
      return session;
    },
    /** The subjects of a branch's commits, oldest first. */
    log: (branch = "main") => sh(`git log --reverse --format=%s ${branch}`).split("\n"),
  };
}
