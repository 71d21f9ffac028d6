import { sessionFile } from "../actual-environment.ts";

/** One line of the scripted agent's transcript. */
export type ScriptedRow =
  | { type: "input"; text: string }
  /** It has carried out the step at this index of its script. */
  | { type: "step"; index: number; tool: boolean }
  | { type: "end"; text: string };

export const STATE_FILE = "state.json";

export function transcriptPath(env: NodeJS.ProcessEnv, conversation: string): string {
  return sessionFile(env, `${conversation}.jsonl`);
}
