// The scripted agent: `scripted.js start|resume CONVERSATION [FIRST-TURN-FILE]`. It does what a real
// agent does, by script instead of by model: keeps a transcript, calls `bestir`, and takes letters.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../mailbox.ts";
import {
  parseScript,
  type ScriptedRow,
  type ScriptStep,
  STATE_FILE,
  transcriptPath,
  wordsOf,
} from "./script.ts";

const ITEM = /^\[bestir item ([a-z0-9-]+)\].*\n/m;
const WAKE = /^\[bestir wake /gm;
const SAID_LENGTH_MAX = 2_000;

const [mode, conversation = "", firstTurn] = process.argv.slice(2);
const mailbox = process.env.BESTIR_MAILBOX ?? "";
const transcript = transcriptPath(process.env, conversation);

/** All of this is derived from the transcript, so a resumed process goes on where the last ended. */
const task = { item: "", steps: [] as ScriptStep[], next: 0, wakes: 0 };

function remember(row: ScriptedRow): void {
  if (row.type === "step") task.next = row.index + 1;
  if (row.type !== "input") return;
  const item = ITEM.exec(row.text);
  task.wakes += row.text.slice(0, item?.index).match(WAKE)?.length ?? 0;
  if (item === null) return;
  const steps = parseScript(
    process.env.BESTIR_SCRIPT ?? row.text.slice(item.index + item[0].length),
  );
  Object.assign(task, { item: item[1], steps, next: 0, wakes: 0 });
}

function record(row: ScriptedRow): void {
  // Each row names its writer, so that two processes on one conversation show, and its time.
  const born = performance.timeOrigin;
  const signed = { ...row, pid: process.pid, born, at: born + performance.now() };
  // The newline goes first as well, so that a row that a crash tore cannot spoil the next.
  fs.appendFileSync(transcript, `\n${JSON.stringify(signed)}\n`, { mode: 0o600 });
  remember(row);
}

function setState(state: "thinking" | "waiting"): void {
  writeWhole(join(mailbox, STATE_FILE), { state, conversation });
}

function run(file: string, args: string[], input = ""): boolean {
  return spawnSync(file, args, { input, stdio: ["pipe", "inherit", "inherit"] }).status === 0;
}

/** False if the turn ends here, and the step is to be tried again after the next message. */
async function perform(step: ScriptStep, index: number): Promise<boolean> {
  switch (step.do) {
    case "say":
    case "stop":
      console.log(step.text.slice(0, SAID_LENGTH_MAX));
      return true;
    case "shell":
      run("/bin/sh", ["-c", step.command]);
      return true;
    case "dispatch": {
      const flags = [`--agent=${step.agent}`, `--name=${step.name}`, `--key=${task.item}-${index}`];
      run("bestir", ["run", ...flags, "-"], step.prompt);
      return true;
    }
    case "wait":
      return task.wakes >= step.wakes;
    case "report": {
      const text = step.text.slice(0, SAID_LENGTH_MAX);
      if (step.inProcess) return (await import("./in-process.ts")).reportInProcess(step.kind, text);
      return run("bestir", ["report", step.kind, "-"], text);
    }
  }
}

async function takeTurn(text: string): Promise<void> {
  setState("thinking");
  record({ type: "input", text });
  console.log(text.slice(0, SAID_LENGTH_MAX));
  let finalMessage: string | null = null;
  for (
    let step = task.steps[task.next];
    step && finalMessage === null;
    step = task.steps[task.next]
  ) {
    if (!(await perform(step, task.next))) break;
    const tool = step.do === "shell" || step.do === "dispatch" || step.do === "report";
    record({ type: "step", index: task.next, tool, text: wordsOf(step).slice(0, SAID_LENGTH_MAX) });
    if (step.do === "stop") finalMessage = step.text;
  }
  record({ type: "end", text: finalMessage ?? "" });
  setState("waiting");
}

async function takeLetters(): Promise<void> {
  for (const name of fs.readdirSync(mailbox).filter((entry) => entry.endsWith(".letter"))) {
    const taken = join(mailbox, "taken");
    fs.renameSync(join(mailbox, name), taken);
    await takeTurn(fs.readFileSync(taken, "utf8"));
  }
}

if (mode === "resume") {
  if (!fs.existsSync(transcript)) {
    console.error(`There is no conversation ${conversation} to resume.`);
    process.exit(1);
  }
  for (const line of fs.readFileSync(transcript, "utf8").split("\n")) {
    try {
      remember(JSON.parse(line) as ScriptedRow);
    } catch {
      // A blank line, or a torn one.
    }
  }
}
/** One turn at a time. */
let turns = Promise.resolve();
fs.watch(mailbox, () => {
  turns = turns.then(takeLetters);
});
if (firstTurn === undefined) setState("waiting");
else turns = takeTurn(fs.readFileSync(firstTurn, "utf8"));
