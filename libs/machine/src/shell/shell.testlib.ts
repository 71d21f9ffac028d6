import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import headless from "@xterm/headless";
import { spawn } from "node-pty";
import { expect, onTestFinished } from "vitest";
import { prepareShell } from "./launch.ts";
import { COMMAND_OSC, CWD_OSC, decodeCommand, decodeCwd, PROMPT_MARK } from "./marks.ts";

type Options = {
  files?: Record<string, string>;
  env?: (home: string) => Record<string, string>;
  login?: boolean;
};

/** A real shell in a real PTY, with a home of its own, at its first prompt. */
export async function startShell(shell: string, { files = {}, env, login = false }: Options = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "bestir-shell-")));
  // Without this folder, fish starts a background job to fill it from the manual pages.
  mkdirSync(join(home, ".local/share/fish/generated_completions"), { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const LANG = process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8";
  const launch = prepareShell({
    shell,
    env: { HOME: home, PATH: process.env.PATH ?? "", LANG, TERM: "xterm-256color", ...env?.(home) },
    folder: join(home, "it's hooks"),
    login,
  });
  const pty = spawn(launch.file, launch.args, { cwd: home, env: launch.env, cols: 200 });
  const exited = new Promise((resolve) => pty.onExit(resolve));
  onTestFinished(async () => {
    pty.kill("SIGKILL");
    await exited;
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  });

  const folders: (string | null)[] = [];
  const commands: (string | null)[] = [];
  let folder: string | null = null;
  let output = "";
  const screen = new headless.Terminal({ cols: 200, allowProposedApi: true });
  screen.parser.registerOscHandler(CWD_OSC, (payload) => {
    folder = decodeCwd(payload);
    return true;
  });
  screen.parser.registerOscHandler(COMMAND_OSC, (payload) => {
    if (payload === PROMPT_MARK) folders.push(folder);
    else commands.push(decodeCommand(payload));
    return true;
  });
  screen.onData((answer) => pty.write(answer));
  pty.onData((data) => {
    output += data;
    screen.write(data);
  });
  await expect.poll(() => folders, { message: `a prompt from ${shell}` }).not.toEqual([]);

  return {
    home,
    folders,
    output: () => output,
    /** Types a line, waits for the next prompt, and gives the marks that came between. */
    async run(line: string) {
      const [prompts, marks] = [folders.length, commands.length];
      pty.write(`${line}\r`);
      await expect.poll(() => folders.length).toBeGreaterThan(prompts);
      return commands.slice(marks);
    },
    async hangUp() {
      pty.kill("SIGHUP");
      await exited;
    },
    type: (text: string) => pty.write(text),
    commands,
  };
}
