import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Checker } from "./checker.ts";
import { planFaults } from "./plan.ts";

const CLEAN = { wakes: 0, lost: 0, duplicated: 0, doubleRevivals: 0 };
const wake = (id, job) => `[bestir wake ${id}-done] Child "w" is done.\n> ${job}`;

/** A checker of the session `boss`, and the way to add to that session's transcripts. */
function bench() {
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-test-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  fs.mkdirSync(join(folder, "boss"));
  const checker = new Checker(folder);
  checker.watch("boss");
  const write = (text, { pid = process.pid, conversation = "talk-1", torn = false } = {}) => {
    const row = JSON.stringify({ type: "input", text, pid, born: 1 });
    const path = join(folder, "boss", `${conversation}.jsonl`);
    fs.appendFileSync(path, torn ? `\n${row.slice(0, -1)}` : `\n${row}\n`);
    checker.look();
  };
  const counts = () => {
    checker.close();
    return checker.counts;
  };
  return { checker, write, counts };
}

function agent(conversation) {
  const child = spawn("/bin/sh", ["-c", "read line", conversation]);
  onTestFinished(() => child.kill());
  return once(child, "spawn").then(() => child);
}

test("the checker imports nothing of Bestir's", () => {
  const source = fs.readFileSync(join(import.meta.dirname, "checker.ts"), "utf8");
  const imports = [...source.matchAll(/from "(.*)"/g)].map(([, name]) => name);
  expect(imports.filter((name) => !name.startsWith("node:"))).toEqual(["zod"]);
});

test("a result in a torn row is lost, and one under a new id or in a new conversation is a copy", () => {
  const { checker, write, counts } = bench();
  for (const job of ["job-1", "job-2", "job-12"]) checker.owe("boss", job);
  write(wake("a", "job-1"), { torn: true });
  write(`${wake("b", "job-2")}\n\n${wake("c", "job-12")}`);
  write(wake("d", "job-2"));
  write(wake("c", "job-12"), { conversation: "talk-2" });
  expect(counts()).toEqual({ ...CLEAN, wakes: 2, lost: 1, duplicated: 2 });
});

test("a process that follows a dead one is no double, and one beside a living one is", async () => {
  const { checker, write, counts } = bench();
  const [first, second, third] = await Promise.all(["talk-1", "talk-1", "talk-2"].map(agent));
  write("", { pid: first.pid });
  first.kill();
  await once(first, "exit");
  write("", { pid: second.pid });
  expect(checker.counts).toEqual(CLEAN);
  write("", { pid: third.pid, conversation: "talk-2" });
  expect(counts()).toEqual({ ...CLEAN, doubleRevivals: 1 });
});

test("rows that interleave show a double that is gone from the process table", () => {
  const { write, counts } = bench();
  for (const pid of [1, 2, 1, 2, 1]) write("", { pid });
  expect(counts()).toEqual({ ...CLEAN, doubleRevivals: 1 });
});

test("a seed fixes its faults, and the first seven are of every kind", () => {
  const firstOf = (seed) => {
    const plan = planFaults(seed);
    return Array.from({ length: 7 }, () => plan.next().value);
  };
  expect(firstOf(1)).toEqual(firstOf(1));
  expect(firstOf(1)).not.toEqual(firstOf(2));
  expect(new Set(firstOf(1).map((fault) => fault.do)).size).toBe(7);
});
