import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Home } from "@bestir/machine";
import { expect, onTestFinished, test, vi } from "vitest";
import { keepLogsShort, LOG_SIZE_MAX_BYTES } from "./log-files.ts";

test("a long log becomes .old while its writer goes on writing", async () => {
  const home = new Home(fs.mkdtempSync(join(tmpdir(), "bestir-logs-")));
  onTestFinished(() => fs.rmSync(home.root, { recursive: true }));
  fs.mkdirSync(home.logs);
  const path = join(home.logs, "services.log");
  const writer = fs.openSync(path, "a");
  fs.writeSync(writer, Buffer.alloc(LOG_SIZE_MAX_BYTES + 1));
  fs.writeFileSync(join(home.logs, "short.log"), "kept");

  vi.useFakeTimers({ toFake: ["setInterval"] });
  keepLogsShort(home, console);
  vi.advanceTimersToNextTimer().useRealTimers();
  await expect.poll(() => fs.statSync(path).size).toBe(0);
  fs.writeSync(writer, "next line");
  fs.closeSync(writer);
  expect(fs.readFileSync(path, "utf8")).toBe("next line");
  expect(fs.statSync(`${path}.old`).size).toBe(LOG_SIZE_MAX_BYTES + 1);
  expect(fs.readdirSync(home.logs)).toEqual(["services.log", "services.log.old", "short.log"]);
});
