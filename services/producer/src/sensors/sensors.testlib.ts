import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Subscribe } from "./shared-watch.ts";

/** Keeps the settings of whoever runs the tests away from git. */
export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
};

export function scratchFolder(name = "work"): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "bestir-sensor-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  mkdirSync(join(root, name));
  return join(root, name);
}

export function git(cwd: string, ...args: string[]): void {
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  execFileSync("git", [...author, ...args], { cwd, env: GIT_ENV, stdio: "pipe" });
}

export function newRepo(name?: string): string {
  const folder = scratchFolder(name);
  git(folder, "init", "--initial-branch=main");
  return folder;
}

/** Everything that a subscription hears until the test ends. */
export function listen<Subject, Value>(subscribe: Subscribe<Subject, Value>, subject: Subject) {
  const heard: Value[] = [];
  const stop = subscribe(subject, (value) => heard.push(value));
  onTestFinished(stop);
  return { heard, stop, latest: () => heard.at(-1) };
}

/** Puts a shell script first on PATH under a program's name, and records each call to it. */
export function scriptedProgram(name: string, script: string) {
  const bin = scratchFolder("bin");
  const log = join(bin, "calls");
  const rewrite = (text: string) => writeFileSync(join(bin, "script"), text);
  writeFileSync(log, "");
  rewrite(script);
  const body = `#!/bin/sh\necho "$PWD $*" >> '${log}'\n. '${bin}/script'\n`;
  writeFileSync(join(bin, name), body, { mode: 0o755 });
  return {
    env: { ...GIT_ENV, PATH: `${bin}:${process.env.PATH}` },
    calls: () => readFileSync(log, "utf8").split("\n").slice(0, -1),
    rewrite,
  };
}
