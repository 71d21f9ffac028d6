import { sessionFile } from "../actual-environment.ts";

/** One line of a script. Whatever is none of the others is said, and the last is the report. */
export type ScriptStep =
  /** `$ COMMAND` */
  | { do: "shell"; command: string }
  /** `dispatch NAME [AGENT]`, with the child's prompt indented below it. */
  | { do: "dispatch"; name: string; agent: string; prompt: string }
  /** `wait [N]`: rests until it has heard this many wakes in all. */
  | { do: "wait"; wakes: number }
  /** `report KIND [TEXT]`, or `sdk report KIND [TEXT]` to do so without starting a process. */
  | { do: "report"; kind: string; text: string; inProcess?: boolean }
  /** `stop [TEXT]`: ends the turn with this final message, and goes on at the next. */
  | { do: "stop"; text: string }
  | { do: "say"; text: string };

const REPORT = /^(sdk )?report (done|failed|aborted|skipped|blocked|pending)(?: (.*))?$/;

/** Reads a prompt as a script. One that does not end with a report or a stop gets a `report done`. */
export function parseScript(prompt: string): ScriptStep[] {
  const lines = prompt.split("\n").filter((line) => line.trim() !== "");
  const steps: ScriptStep[] = [];
  let wakes = 0;
  for (let line = lines.shift()?.trim(); line !== undefined; line = lines.shift()?.trim()) {
    const [, name, agent = "scripted"] = /^dispatch (\S+)(?: (\S+))?$/.exec(line) ?? [];
    const [waiting, count = "1"] = /^wait(?: (\d+))?$/.exec(line) ?? [];
    const [, sdk, kind, text = ""] = REPORT.exec(line) ?? [];
    if (name !== undefined) steps.push({ do: "dispatch", name, agent, prompt: takeBlock(lines) });
    else if (kind !== undefined) steps.push({ do: "report", kind, text, inProcess: !!sdk });
    else if (/^stop( |$)/.test(line)) steps.push({ do: "stop", text: line.slice(5) });
    else if (line.startsWith("$ ")) steps.push({ do: "shell", command: line.slice(2) });
    else if (waiting === undefined) steps.push({ do: "say", text: line });
    else {
      wakes += Number(count);
      steps.push({ do: "wait", wakes });
    }
  }
  if (steps.at(-1)?.do === "report" || steps.at(-1)?.do === "stop") return steps;
  const said = steps.findLast((step) => step.do === "say");
  return [...steps, { do: "report", kind: "done", text: said?.text ?? "Finished." }];
}

/** Takes the indented lines off the front, less the indent of the first. */
function takeBlock(lines: string[]): string {
  const indent = /^\s*/.exec(lines[0] ?? "")?.[0] ?? "";
  const end = lines.findIndex((line) => indent === "" || !line.startsWith(indent));
  const block = lines.splice(0, end === -1 ? lines.length : end);
  return block.map((line) => line.slice(indent.length)).join("\n");
}

/** What a step did or said, for a reader of the transcript. */
export function wordsOf(step: ScriptStep): string {
  if (step.do === "shell") return `$ ${step.command}`;
  if (step.do === "dispatch") return `dispatch ${step.name}`;
  if (step.do === "report") return `report ${step.kind} ${step.text}`;
  return step.do === "say" ? step.text : "";
}

/** One line of the scripted agent's transcript. */
export type ScriptedRow =
  | { type: "input"; text: string }
  /** It has carried out the step at this index of its script. */
  | { type: "step"; index: number; tool: boolean; text: string }
  | { type: "end"; text: string };

export const STATE_FILE = "state.json";

export function transcriptPath(env: NodeJS.ProcessEnv, conversation: string): string {
  return sessionFile(env, `${conversation}.jsonl`);
}
