import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startShell } from "../libs/machine/src/shell/shell.testlib.ts";
import { Fleet } from "./support/fleet.ts";

const START_UP_FILES = {
  bash: { ".bashrc": 'eval "$(bestir completion bash)"' },
  zsh: { ".zshrc": 'autoload -U compinit; compinit -uD; eval "$(bestir completion zsh)"' },
  fish: { ".config/fish/config.fish": "bestir completion fish | source" },
};

test("Tab completes flags, values, folders and sessions in bash, zsh and fish", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const start = (name) => fleet.client.run({ agent: "pull", name, prompt: "x", cwd: fleet.cwd });
  await start("reviewer");
  const odd = await start("$(touch x) y");
  fs.mkdirSync(join(fleet.cwd, "project"));
  fs.writeFileSync(join(fleet.cwd, "prompt.md"), "");
  const typed = `bestir run --ag\tscripted --subscribe=ev\t--parent revi\t--parent ${odd.id.slice(0, 6)}\t--cwd ${fleet.cwd}/pro\t`;
  const whole = `bestir run --agent scripted --subscribe=everything --parent reviewer --parent ${odd.id} --cwd ${fleet.cwd}/project`;

  for (const [name, files] of Object.entries(START_UP_FILES)) {
    const PATH = `${fleet.home.bin}:${process.env.PATH}`;
    const shell = await startShell(name, {
      files,
      env: () => ({ PATH, BESTIR_HOME: fleet.home.root }),
    });
    const [line] = await shell.run(typed);
    expect(line?.replace(/[/ ]+$/, ""), name).toBe(whole);
  }
});
