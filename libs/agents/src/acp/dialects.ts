// Where the agents that Bestir knows by name differ, in what the protocol leaves open.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { HostedCli } from "@bestir/catalog";
import type { Environment } from "@bestir/machine";
import { copilotCli, geminiCli, qwenCli } from "./cli.ts";

export interface Dialect {
  readonly cli?: HostedCli;
  /** What makes its program speak ACP. */
  readonly args: readonly string[];
  readonly howToLogIn: string;
  /** Whether it gives a shell command only as the title of its tool call. Elsewhere the model writes that. */
  readonly titleIsCommand?: boolean;
  /** Whether a prompt is known to stay in its history when the turn fails. If not, that is looked up. */
  readonly keepsFailedTurns?: boolean;
  /** Whether it counts tokens from the start of its process, and not for each turn. */
  readonly countsFromStart?: boolean;
  /**
   * Whether it deletes, as it starts, each conversation of the folder that has no prompt yet. That
   * of a copy which has just started could then never be loaded, so starts there take turns.
   */
  readonly startsAlone?: boolean;
  /** The variable that names its model, where the protocol does not. */
  readonly modelVariable?: string;
  /** What it says itself as if its model had. `error` is for a turn that has failed. */
  readonly asides?: { readonly notice: RegExp; readonly error?: RegExp };
  variables?(env: Environment): Promise<Environment>;
}

export const DIALECTS = {
  gemini: {
    cli: geminiCli,
    args: ["--acp"],
    howToLogIn: "Run `gemini` and sign in, or set GEMINI_API_KEY.",
    titleIsCommand: true,
    startsAlone: true,
    asides: { notice: /^\[MODE_UPDATE\] / },
    variables: geminiVariables,
  },
  copilot: {
    cli: copilotCli,
    args: ["--acp"],
    howToLogIn: "Run `copilot login`.",
    keepsFailedTurns: true,
    countsFromStart: true,
    modelVariable: "COPILOT_MODEL",
    asides: { notice: /^(Info|Warning): /, error: /^Error: / },
  },
  qwen: {
    cli: qwenCli,
    args: ["--acp"],
    howToLogIn: "Run `qwen` and choose a provider with /auth.",
    keepsFailedTurns: true,
  },
  acp: { args: [], howToLogIn: "Start it by hand, and log in." },
} as const satisfies Record<string, Dialect>;

export type AcpKind = keyof typeof DIALECTS;

/** With no way of logging in chosen, Gemini CLI begins a conversation on an API key, but will not load it. */
async function geminiVariables(env: Environment): Promise<Environment> {
  const path = join(env.GEMINI_CLI_HOME || env.HOME || "", ".gemini", "settings.json");
  const settings = await readFile(path, "utf8").catch(() => "");
  const isChosen = settings.includes('"selectedType"') || !!env.GOOGLE_GEMINI_BASE_URL;
  return isChosen ? {} : { GEMINI_CLI_AUTH_OVERRIDE: "gemini-api-key" };
}
