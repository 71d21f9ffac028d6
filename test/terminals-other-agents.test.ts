import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Shell } from "./support/terminals.ts";

const LAUNCHES = {
  "gemini -m chosen -i SECRET": "gemini -m chosen",
  "aider --model chosen --api-key SECRET": "aider --model chosen",
  "goose session --name SECRET": "goose",
  "grok --model chosen SECRET": "grok --model chosen",
  "cursor-agent --model chosen SECRET": "cursor-agent --model chosen",
};

test("agents that have no adapter are recognised, and their terminals come back as plain shells", async () => {
  const fleet = new Fleet();
  const log = join(fleet.folder, "launches");
  await fleet.up();
  await Promise.all(
    Object.entries(LAUNCHES).map(async ([typed, remembered]) => {
      // Only the typed line is read, so a program that stays in the foreground can stand in.
      const [program] = typed.split(" ");
      const script = `#!/bin/sh\necho ${program} >>${log}; echo RUNNING; exec sleep 600\n`;
      fs.writeFileSync(join(fleet.bin, program), script, { mode: 0o755 });
      const shell = await Shell.open(fleet);
      await shell.type(typed);
      await shell.prints("RUNNING");
      await shell.until({ memory: { lastAgentCommand: remembered } });

      expect((await shell.sleep()).restoreTarget).toEqual({ kind: "none" });
      await shell.wake();
      await shell.type("echo plain-$((6 * 7))");
      await shell.prints("plain-42");
    }),
  );
  expect(fs.readFileSync(log, "utf8").trim().split("\n")).toHaveLength(5);
  const recent = JSON.stringify(await fleet.json(["recent"]));
  for (const remembered of Object.values(LAUNCHES)) expect(recent).toContain(remembered);
  expect(recent).not.toContain("SECRET");
});
