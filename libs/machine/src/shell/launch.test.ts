import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { prepareShell } from "./launch.ts";
import { startShell } from "./shell.testlib.ts";

const RC_FILES = { bash: ".bashrc", zsh: ".zshrc", fish: ".config/fish/config.fish" };
const PROFILES = { bash: ".bash_profile", zsh: ".zprofile", fish: RC_FILES.fish };

describe.each(["bash", "zsh", "fish"] as const)("%s", (name) => {
  test("reports its folder at each prompt, whatever the folder is called", async () => {
    const shell = await startShell(name);
    expect(shell.folders).toEqual([shell.home]);
    const names = ["a b", "c#d?e", "100%20", "café 日本", "f;'\"\\&", "g\nh\x01\x07\x1b\x7f\x9c"];
    for (const [index, odd] of names.entries()) {
      const folder = join(shell.home, `${index}${odd}`);
      mkdirSync(folder);
      await shell.run(`cd ~/${index}*`);
      expect(shell.folders.at(-1)).toBe(folder);
    }
  });

  test("marks each line once, exactly as it was typed", async () => {
    const shell = await startShell(name);
    for (const line of [
      "true",
      "cd . && true; true | true",
      `true 'a;b' "\\x41 \\\\ & %41 %s" café 日本 🙂`,
      "true 'one\ntwo'",
      `true ${"long ".repeat(150)}line`,
    ]) {
      expect(await shell.run(line.replace("\n", "\r"))).toEqual([line]);
    }
    expect(await shell.run("")).toEqual([]);
  });

  test("marks a command before it runs", async () => {
    const shell = await startShell(name);
    shell.type("cat\r");
    await expect.poll(() => shell.commands).toEqual(["cat"]);
    expect(shell.folders).toHaveLength(1);
  });

  test("runs the user's rc file, leaves it alone, and leaks nothing to programs", async () => {
    const rc = "export FROM_RC=yes\n";
    const shell = await startShell(name, { files: { [RC_FILES[name]]: rc } });
    await shell.run("env > env.txt");
    const env = readFileSync(join(shell.home, "env.txt"), "utf8");
    expect(env).toContain("FROM_RC=yes");
    expect(env).not.toMatch(/BESTIR|ZDOTDIR|__bestir/);
    expect(readFileSync(join(shell.home, RC_FILES[name]), "utf8")).toBe(rc);
  });

  test("runs the user's profile as a login shell", async () => {
    const files = { [PROFILES[name]]: "echo profile-ran\n" };
    const shell = await startShell(name, { files, login: true });
    expect(shell.output()).toContain("profile-ran");
    expect(await shell.run("true")).toEqual(["true"]);
  });

  test("reports the path that was typed, not where a link leads", async () => {
    const shell = await startShell(name);
    symlinkSync("/", join(shell.home, "link"));
    await shell.run("cd link");
    expect(shell.folders.at(-1)).toBe(join(shell.home, "link"));
  });
});

/** Like bash-preexec, it takes the DEBUG trap at the first prompt, after every rc file has run. */
const PREEXEC = `
bash_preexec_imported=defined
run_hooks() { local hook; for hook; do "$hook"; done; }
before() { [[ $armed && $BASH_COMMAND != at_prompt ]] || return 0; armed=; run_hooks "\${preexec_functions[@]}"; }
at_prompt() { armed=; run_hooks "\${precmd_functions[@]}"; armed=yes; }
PROMPT_COMMAND='trap before DEBUG; PROMPT_COMMAND=at_prompt; at_prompt'
theirs() { echo their-hook-ran; }
preexec_functions+=(theirs)
`;

describe("bash", () => {
  const bashWith = (rc: string) => startShell("bash", { files: { ".bashrc": rc } });

  test("marks the first command when bash-preexec owns the trap", async () => {
    const shell = await bashWith(`HISTCONTROL=ignoredups\n${PREEXEC}`);
    expect(await shell.run("true claude")).toEqual(["true claude"]);
    expect(shell.output()).toContain("their-hook-ran");
    expect(await shell.run("true claude")).toEqual(["true claude"]);
  });

  test.each([
    "HISTCONTROL=ignoreboth",
    "HISTCONTROL=ignorespace:erasedups; HISTTIMEFORMAT='%F %T '",
    "HISTCONTROL=ignoreboth; PROMPT_COMMAND='history -a; history -n'",
    "HISTIGNORE='true*'",
    "set +o history",
    "HISTCONTROL=ignoreboth; set -o functrace",
    "set -u; shopt -u promptvars",
  ])("marks repeated and hidden lines under %s", async (rc) => {
    const shell = await bashWith(rc);
    expect(await shell.run("true one")).toEqual(["true one"]);
    expect(await shell.run("true one")).toEqual(["true one"]);
    expect((await shell.run(" true two")).map((line) => line?.trim())).toEqual(["true two"]);
    expect(await shell.run("")).toEqual([]);
  });

  test("keeps a hidden line out of the history file, even when hung up on", async () => {
    const shell = await bashWith("HISTCONTROL=ignoreboth");
    await shell.run("true shown");
    await shell.run("true shown");
    shell.type(" cd . && KEY=hunter2 cat\r");
    await expect.poll(() => shell.commands.at(-1)).toBe("KEY=hunter2 cat");
    await shell.hangUp();
    expect(readFileSync(join(shell.home, ".bash_history"), "utf8")).toBe("true shown\n");
  });

  test("writes no mark into a file that a hidden line redirects to", async () => {
    const shell = await bashWith("HISTCONTROL=ignorespace");
    expect(await shell.run(" { echo text; } > out")).toEqual(["echo text"]);
    expect(readFileSync(join(shell.home, "out"), "utf8")).toBe("text\n");
  });

  test("does not mark every turn of a hidden loop", async () => {
    const shell = await bashWith("HISTCONTROL=ignorespace");
    expect(await shell.run(" for i in {1..500}; do true; done")).toHaveLength(8);
  });

  test("leaves the user's prompt command, trap, status and last argument working", async () => {
    const shell = await bashWith(`
      PROMPT_COMMAND='echo "status=$?"'
      PS1='prompt=$? '
      trap '[[ $BASH_COMMAND != false* ]] || echo trap-ran' DEBUG
    `);
    await shell.run("false word");
    await shell.run('echo "last=$_"');
    for (const text of ["status=1", "prompt=1", "trap-ran", "last=word"]) {
      expect(shell.output()).toContain(text);
    }
  });
});

describe("zsh", () => {
  test.each([
    ["the environment", {}, (home: string) => ({ ZDOTDIR: join(home, "dots") })],
    [".zshenv", { ".zshenv": "ZDOTDIR=~/dots" }, undefined],
  ])("honours a ZDOTDIR set by %s", async (_by, files, env) => {
    const rc = { "dots/.zshrc": 'echo "dots=$ZDOTDIR."', ".zshrc": "echo wrong-file" };
    const shell = await startShell("zsh", { files: { ...files, ...rc }, env });
    expect(shell.output()).toContain(`dots=${shell.home}/dots.`);
    expect(shell.output()).not.toContain("wrong-file");
    expect(await shell.run("true")).toEqual(["true"]);
  });

  test("marks under a .zshrc that replaces the hooks and changes the options", async () => {
    const rc = `theirs() { echo their-hook-ran }
      precmd_functions=(theirs); preexec_functions=()
      setopt hist_ignore_space hist_ignore_dups ksh_arrays no_unset sh_word_split`;
    const shell = await startShell("zsh", { files: { ".zshrc": rc } });
    for (const line of ["true a", "true a", " true b"]) {
      expect(await shell.run(line)).toEqual([line]);
    }
    expect(shell.output()).toContain("their-hook-ran");
  });
});

test("any other shell starts as it is", () => {
  const env = { A: "1" };
  const launch = prepareShell({ shell: "/bin/dash", env, folder: "unused" });
  expect(launch).toEqual({ file: "/bin/dash", args: [], env });
});
