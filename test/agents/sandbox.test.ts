import * as fs from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { writeUserSettings } from "../support/claude.ts";
import { executable } from "../support/fleet.ts";
import { fleetFor } from "./agents.ts";
import { claude } from "./harness/claude.ts";
import { codex } from "./harness/codex.ts";

// Sandboxes may write in /tmp, so a home there would hide what a user's does not.
beforeEach(() => void vi.stubEnv("TMPDIR", "/var/tmp"));

/** As `npm install --global` leaves it, with a profile that puts it first. */
function installGlobally(fleet) {
  const folder = join(fleet.folder, "global");
  fs.mkdirSync(folder);
  fs.symlinkSync(executable("bestir"), join(folder, "bestir"));
  fs.symlinkSync(process.execPath, join(folder, "node"));
  for (const name of [".profile", ".bashrc"]) {
    fs.writeFileSync(join(fleet.env.HOME, name), `export PATH=${folder}:$PATH\n`);
  }
  return join(folder, "bestir");
}

test("bestir works from inside Claude Code's sandbox, and opens it no further", async () => {
  const { fleet, model } = await fleetFor(claude);
  const global = installGlobally(fleet);
  const secret = join(fleet.folder, "secret");
  fs.writeFileSync(secret, "## HIDDEN\nagent: exec\ntrue\n");
  fs.writeFileSync(join(fleet.cwd, "evening.md"), "## OPEN-TASK\nagent: exec\ntrue\n");
  fs.mkdirSync(join(fleet.cwd, "sub"));
  fs.writeFileSync(join(fleet.cwd, "sub/task"), 'echo RESULT-$((6 * 7))-"$https_proxy"-');
  fs.writeFileSync(
    join(fleet.cwd, "probe"),
    `for path in outside "$BESTIR_MAILBOX/x" "$BESTIR_MAILBOX/replies/x"; do (cd "$BESTIR_HOME"; touch "$path"); done
    ${global} halt stop
    bestir plan --parallel 2 evening.md --dry-run --json
    printf '## PIPED-TASK\\nagent: exec\\ntrue\\n' | bestir plan /dev/stdin --dry-run
    bestir plan missing.md --help | head -n 1
    bestir plan --parallel 2 ${secret} --dry-run
    bestir report pending --file ${secret}
    bestir report pending --file /dev/null --file ${secret}; true`,
  );
  writeUserSettings(fleet, { sandbox: { enabled: true, filesystem: { denyRead: [secret] } } });
  model.on(/RESULT-42--/, `bestir report done - <<'EOF'\nIt's "é", $5\n\tand more.\nEOF`);
  model.on(/THE-TASK/, "sh probe", "cd sub && bestir run --agent exec --name child --file task");
  await fleet.run("claude", "boss", "THE-TASK", "--", ...claude.args);

  await expect.poll(() => model.calls[2]).toBeDefined();
  expect(model.calls[2].results[1]).toContain('Started "child"');
  await fleet.until("boss", { status: "done", outcome: { text: `It's "é", $5\n\tand more.` } });
  const [probed] = model.calls[1].results;
  expect(probed.match(/touch.*(Read-only file system|not permitted)/g)).toHaveLength(3);
  expect(probed).toContain('"halt" is not passed on');
  expect(probed).toContain("No file is read on behalf of a sandbox");
  expect(probed).toMatch(/"name": ?"evening".*"name": ?"OPEN-TASK"/s);
  expect(probed).toMatch(/PIPED-TASK +new.*Usage: bestir plan/s);
  expect(probed).not.toContain("HIDDEN");
  expect(JSON.stringify(await fleet.client.why("boss"))).not.toContain("HIDDEN");
  expect((await fleet.client.show("child")).cwd).toBe(join(fleet.cwd, "sub"));
});

test.each([
  ["", []],
  [", and Codex withholds variables", ["-c", "shell_environment_policy.inherit=core"]],
])("in Codex's sandbox, the global bestir finds the relay from a subfolder%s", async (_, args) => {
  const { fleet, model } = await fleetFor(codex);
  const global = installGlobally(fleet);
  fs.mkdirSync(join(fleet.cwd, "sub"));
  const cmd = `${global} report done "$(bestir ls | grep -c worker) $PWD"`;
  model.on(/THE-TASK/, {
    tool: "exec_command",
    input: { cmd: `. ~/.profile; ${cmd}`, workdir: "sub", yield_time_ms: 30_000 },
  });
  await fleet.run("codex", "worker", "THE-TASK", "--", ...args);
  await fleet.until("worker", { status: "done", outcome: { text: `1 ${fleet.cwd}/sub` } });
});
