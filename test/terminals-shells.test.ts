import * as fs from "node:fs";
import { join } from "node:path";
import { PROMPT_MARK } from "@bestir/machine/shell";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { GitHubStandIn } from "./support/github/stand-in.ts";
import {
  crash,
  folderIn,
  git,
  Shell,
  standInAgent,
  term,
  writeHomeFile,
} from "./support/terminals.ts";

const RC_FILES = {
  bash: [".bashrc", "export FROM_RC=yes"],
  zsh: [".zshrc", "export FROM_RC=yes"],
  fish: [".config/fish/config.fish", "set -x FROM_RC yes"],
};

test.each(["bash", "zsh", "fish"])("%s is followed, and comes back where it was", async (name) => {
  const fleet = new Fleet({ CLAUDE_CODE_CHILD_SESSION: "1" });
  writeHomeFile(fleet, ...RC_FILES[name]);
  await fleet.up();
  const shell = await Shell.open(fleet, { shell: name });
  await shell.shows({ cwd: fleet.cwd, git: null, agent: null, foreground: { name } });
  await shell.type('echo "rc=$FROM_RC nested=$CLAUDE_CODE_CHILD_SESSION."');
  await shell.prints("rc=yes nested=.");

  const odd = folderIn(fleet, "a b#c?d%20e é");
  await shell.type("cd 'a b#c?d%20e é'");
  await shell.shows({ cwd: odd });
  await shell.type("sleep 600");
  await shell.shows({ foreground: { name: "sleep" }, agent: null });

  expect(await shell.sleep()).toMatchObject({
    state: "sleeping",
    snapshot: { cwd: odd, foreground: null },
    restoreTarget: { kind: "none" },
  });
  await shell.wake();
  await shell.shows({ cwd: odd, foreground: { name } });
  await shell.type('echo "in $PWD."');
  await shell.prints(`in ${odd}.`);
  expect(fs.readFileSync(join(fleet.env.HOME, RC_FILES[name][0]), "utf8")).toBe(RC_FILES[name][1]);
});

test("a shell with no hooks shows its folder where /proc tells it", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet, { shell: "sh" });
  await shell.type(`cd ${folderIn(fleet, "inner")} && sleep 600`);
  const cwd = fs.existsSync("/proc/self/cwd") ? join(fleet.cwd, "inner") : fleet.cwd;
  await shell.shows({ cwd, foreground: { name: "sleep" } });
});

test("two runners restore a lost terminal once", async () => {
  const fleet = new Fleet();
  writeHomeFile(fleet, ".bashrc", "echo started >> ~/starts");
  await fleet.up();
  await fleet.service("runner");
  const shell = await Shell.open(fleet);
  await shell.type("cd /");
  const { pid } = (await shell.shows({ cwd: "/" })).snapshot.foreground;

  await crash(fleet, "pty-host");
  await shell.shows({ cwd: "/", foreground: { pid: expect.toSatisfy((now) => now !== pid) } });
  await shell.type("echo starts: $(grep -c . ~/starts).");
  await shell.prints("starts: 2.");
});

test("git is followed from no commit to a detached HEAD, and a deleted folder", async () => {
  const fleet = new Fleet();
  const github = new GitHubStandIn();
  // Only what the test puts there is on the PATH, so there is no `gh` whatever is installed.
  for (const name of ["git", "bash"]) {
    const path = ["/usr/bin", "/bin"].map((folder) => join(folder, name)).find(fs.existsSync);
    fs.symlinkSync(path, join(fleet.bin, name));
  }
  await fleet.up({ PATH: fleet.bin, GH_CONFIG_DIR: github.env.GH_CONFIG_DIR });
  const repo = folderIn(fleet, "repo");
  git(fleet, repo, "init", "--initial-branch=first");
  const shell = await Shell.open(fleet, { cwd: repo });
  await shell.shows({ git: { repoName: "repo", branch: "first" }, pr: { kind: "unsupported" } });

  git(fleet, repo, "remote", "add", "origin", "https://me:s3cret@github.com/acme/widget.git");
  await shell.shows({
    git: { remoteUrl: "https://github.com/acme/widget.git" },
    pr: { kind: "unavailable", code: "not-installed" },
  });
  github.serve(fleet).open({ number: 7, branch: "second", sha: "a".repeat(40) });
  git(fleet, repo, "commit", "--allow-empty", "-m", "one");
  git(fleet, repo, "switch", "-c", "second");
  await shell.shows({ git: { branch: "second" }, pr: { kind: "ok", value: { number: 7 } } });
  expect((await fleet.bestir(["term", "ls"])).stdout).toMatch(/active +bash +- +second +#7 open/);
  git(fleet, repo, "switch", "--detach");
  await shell.shows({ git: { branch: null }, pr: { kind: "absent" } });
  expect(await fleet.json(["recent"])).toMatchObject({ repos: [{ root: repo }], agents: [] });

  fs.rmSync(repo, { recursive: true });
  await shell.shows({ cwd: repo, git: null });
  await shell.sleep();
  await shell.wake();
  await shell.shows({ cwd: fleet.cwd });
});

test("a mark counts however it is split, and one of megabytes is passed over", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet);
  const gate = fleet.gate("end");
  const script = String.raw`
    for piece in '\033' ']7;fi' 'le:///spl' 'it/caf%%C3' '%%A9\033' '\\'; do
      printf "$piece"; sleep 0.02
    done
    for size in 3000000 12000000; do
      printf '\033]7;file:///'; head -c $size /dev/zero | tr '\0' a; printf '\007'
    done
    printf '\033]7;file://elsewhere/remote\007\033]7;nonsense\007'
    echo ALL-SENT; ${gate.wait}`;
  fs.writeFileSync(join(fleet.cwd, "marks.sh"), script);
  await shell.type("sh marks.sh");
  await shell.prints("ALL-SENT");
  await shell.shows({ cwd: "/split/café" });
  gate.open();
  await shell.shows({ cwd: fleet.cwd });
});

test("a flood of appends with no watch event still shows, and a lost file keeps the agent", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet);
  const agent = await standInAgent(shell);
  const message = { model: "flood", content: [{ type: "tool_use" }] };
  const flood = setInterval(() => agent.append({ type: "assistant", message }), 2);
  await shell
    .shows({ agent: { state: "tool_use", model: "flood" } })
    .finally(() => clearInterval(flood));

  fs.rmSync(agent.statusPath);
  expect(await shell.sleep()).toMatchObject({ restoreTarget: { kind: "exact" } });
});

test("the commands give the contract's JSON, and one line for each mistake", async () => {
  const fleet = new Fleet({ SHELL: "/bin/bash" });
  const cwd = folderIn(fleet, "esc\x1b[31mape");
  const { id } = await term(fleet, "new", "--cwd", cwd);
  const prefix = id.slice(0, 5);
  await term(fleet, "type", prefix, "echo $((6 * 7))");
  await expect
    .poll(async () => (await fleet.bestir(["screen", prefix])).stdout)
    .toContain("\n42\n");
  expect(await term(fleet, "ls")).toMatchObject([
    {
      host: await fleet.home.hostName(),
      id,
      state: "active",
      snapshot: { cwd, git: null, agent: null },
      memory: { lastActivityAt: null },
      restoreTarget: { kind: "none" },
    },
  ]);
  for (const args of [["term", "ls"], ["events"]]) {
    expect((await fleet.bestir(args)).stdout).toContain("/escape");
  }

  const refuses = async (args, message) => {
    const { code, stderr } = await fleet.bestir(args);
    expect({ code, lines: stderr.trimEnd().split("\n") }).toEqual({
      code: 1,
      lines: [expect.stringContaining(message)],
    });
  };
  await refuses(["term", "new", "--cwd", "nowhere"], "Cannot enter a folder");
  await refuses(["term", "new", "--shell", "nosh"], "There is no shell nosh");
  await refuses(["term", "sleep", "no-such"], 'No terminal is "no-such"');
  expect(await term(fleet, "sleep", prefix)).toMatchObject({ id, state: "sleeping" });
  await refuses(["term", "type", id, "ls"], "`bestir term wake` starts one");
  await refuses(["attach", id], "`bestir term wake` starts one");
  await refuses(["term", "wake", id, "--most-recent"], "Leave out --most-recent");
  expect(await term(fleet, "wake", prefix)).toMatchObject({ id, state: "active" });

  await term(fleet, "type", id, "exit");
  await expect.poll(() => fleet.client.terminals.list()).toMatchObject([{ state: "exited" }]);
  await term(fleet, "close", id);
  expect(await term(fleet, "ls")).toEqual([]);
});

test("a stray prompt mark does not open an agent's dialog to typing", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type("tty > tty.txt; echo SAVED-$((6 * 7))");
  await shell.prints("SAVED-42");
  (await standInAgent(shell)).setStatus("waiting");
  await shell.shows({ agent: { state: "awaiting_user" } });

  const tty = fs.readFileSync(join(fleet.cwd, "tty.txt"), "utf8").trim();
  const marks = `\x1b]7;file://${fleet.cwd}\x07\x1b]633;${PROMPT_MARK}\x07MARKED`;
  fs.writeFileSync(tty, marks, { flag: fs.constants.O_WRONLY | fs.constants.O_NOCTTY });
  await shell.prints("MARKED");
  await expect(shell.type("hello")).rejects.toThrow("A dialog is open there");
});

test.each(["bash", "zsh", "fish"])(
  "%s wakes in its folder though its rc file moves",
  async (name) => {
    const fleet = new Fleet();
    const [inner, other] = [folderIn(fleet, "it's in"), folderIn(fleet, "other")];
    writeHomeFile(fleet, RC_FILES[name][0], `cd ${other}`);
    await fleet.up();
    const shell = await Shell.open(fleet, { shell: name });
    await shell.shows({ cwd: other });
    await shell.type(`cd "${inner}"`);
    await shell.shows({ cwd: inner });
    await shell.sleep();
    await shell.wake();
    await shell.type('echo "in $PWD$BESTIR_RETURN_TO."');
    await shell.prints(`in ${inner}.`);
  },
);

test.runIf(process.platform === "linux")("the folder is followed after an exec", async () => {
  const fleet = new Fleet();
  writeHomeFile(fleet, ".zshrc", "PS1='new-shell '");
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type("exec zsh");
  await shell.prints("new-shell");
  for (const cwd of [folderIn(fleet, "inner"), fleet.cwd]) {
    await shell.type(`cd ${cwd}`);
    await shell.shows({ cwd });
  }
});

test.runIf(process.platform === "linux")("a folder whose name is not UTF-8 shows", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const shell = await Shell.open(fleet);
  await shell.type(String.raw`mkdir $'caf\xe9' && cd caf*`);
  await shell.shows({ cwd: join(fleet.cwd, "caf\uFFFD") });
  await shell.type("rmdir ../caf*; echo GONE-$((6 * 7))");
  await shell.prints("GONE-42");
});
