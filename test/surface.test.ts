import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "./support/fleet.ts";

const FOLDER = join(ROOT, "test", "surface");
const TIMEOUT_MS = 300_000;

test(
  "every command, flag, field, export, route, tool and setting of each release is still there",
  async () => {
    const { stdout } = await promisify(execFile)(process.execPath, [
      join(FOLDER, "read.mjs"),
      ROOT,
    ]);
    const today = new Set(stdout.split("\n"));
    const released = fs
      .readdirSync(FOLDER)
      .filter((name) => name.endsWith(".txt"))
      .flatMap((name) => fs.readFileSync(join(FOLDER, name), "utf8").split("\n"));
    expect(released).toContain("command bestir run --agent");
    expect(released.filter((line) => !today.has(line))).toEqual([]);
  },
  TIMEOUT_MS,
);
