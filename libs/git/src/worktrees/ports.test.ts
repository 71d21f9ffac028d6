import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Home, newId } from "@bestir/machine";
import { expect, onTestFinished, test } from "vitest";
import { leasePorts, releasePorts } from "./ports.ts";

test("a block that was given back is free at once, unless something listens on it", async () => {
  const home = new Home(fs.mkdtempSync(join(tmpdir(), "bestir-ports-")));
  onTestFinished(() => fs.rmSync(home.root, { recursive: true }));
  const owner = newId();
  const port = await leasePorts(home, owner);
  await releasePorts(home, port);
  expect(await leasePorts(home, owner)).toBe(port);

  await releasePorts(home, port);
  const server = createServer().listen(port, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  expect([port, undefined]).not.toContain(await leasePorts(home, owner));
});
