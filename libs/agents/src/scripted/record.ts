import { join } from "node:path";

/** One line of the scripted agent's transcript. */
export type ScriptedRow =
  | { type: "input"; text: string }
  /** It has carried out the step at this index of its script. */
  | { type: "step"; index: number; tool: boolean }
  | { type: "end"; text: string };

export const STATE_FILE = "state.json";

export function transcriptPath(env: NodeJS.ProcessEnv, conversation: string): string {
  const session = join(env.BESTIR_HOME ?? "", "sessions", env.BESTIR_SESSION ?? "");
  return join(session, `${conversation}.jsonl`);
}
