import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { readArchive, writeArchive } from "./archive.ts";

test("an archive gives back any text, however its own lines end, and tells of damage", async () => {
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-archive-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const path = join(folder, "backup");
  const header = { bestir: "backup", v: 1, version: "0.1.0", host: "a", at: 0 };
  // Long enough for a chunk to end within a character.
  const content = { subject: "item.a.s.i.dispatch", data: "語\u2028\u2029\r\n".repeat(20_000) };
  await writeArchive(path, header, [content]);
  const whole = fs.readFileSync(path);
  const text = gunzipSync(whole).toString();

  async function read(form) {
    fs.writeFileSync(path, form);
    const values = [];
    for await (const value of readArchive(path)) values.push(value);
    return values;
  }
  for (const form of [whole, text, text.trimEnd(), text.replaceAll("\n", "\r\n")]) {
    expect(await read(form)).toEqual([header, content]);
  }
  await expect(read(whole.subarray(0, -40))).rejects.toThrow(/damaged/);
  await expect(read(text.replace(/.*\n$/, ""))).rejects.toThrow(/cut short/);
});
