import { readSetting } from "@bestir/settings";
import * as z from "zod";

/** Close to the longest timer that Claude Code can set. Nothing starts a listener that expired. */
const LISTENER_TIMEOUT_SECONDS = 20 * 24 * 60 * 60;
const OWN_COMMANDS = "Bash(bestir *)";

/** `rewake` leaves the agent idle and starts a new turn. `hold` keeps the last turn open. */
export type WakeMode = "rewake" | "hold";

export function wakeModeIn(env: NodeJS.ProcessEnv): WakeMode {
  return readSetting(env, "claudeWake");
}

/** The parts of a settings file that are added to. All the rest passes through. */
export const ClaudeSettings = z.looseObject({
  hooks: z.record(z.string(), z.array(z.unknown())).optional(),
  permissions: z
    .looseObject({
      allow: z.array(z.string()).optional(),
      ask: z.array(z.string()).optional(),
      deny: z.array(z.string()).optional(),
    })
    .optional(),
});
export type ClaudeSettings = z.infer<typeof ClaudeSettings>;

/** The user's `--settings`, plus Bestir's hooks and leave to run its own commands. */
export function settingsForLaunch(own: ClaudeSettings, mode: WakeMode): ClaudeSettings {
  const hooks = { ...own.hooks };
  for (const [event, handlers] of Object.entries(hooksFor(mode))) {
    hooks[event] = [...(hooks[event] ?? []), { hooks: handlers }];
  }
  const allow = [...(own.permissions?.allow ?? []), OWN_COMMANDS];
  return { ...own, hooks, permissions: { ...own.permissions, allow } };
}

/**
 * In a rule such as `Read(/secrets)`, one slash means the folder of the settings file. The merged
 * file lies elsewhere, so those rules are spelt out from the root to keep their meaning.
 */
export function anchoredAt(folder: string, settings: ClaudeSettings): ClaudeSettings {
  if (settings.permissions === undefined) return settings;
  const base = folder.replace(/\/$/, "").replace(/[\\*?[\]]/g, "\\$&");
  const permissions = { ...settings.permissions };
  for (const list of ["allow", "ask", "deny"] as const) {
    permissions[list] &&= permissions[list].map((rule) =>
      rule.replace(/^(Read|Edit|Write|NotebookEdit|Glob)\((?=\/[^/])/, (open) => `${open}/${base}`),
    );
  }
  return { ...settings, permissions };
}

function hooksFor(mode: WakeMode): Record<string, object[]> {
  const run = (verb: string): object => ({
    type: "command",
    // Without `exec`, the shell that Claude Code starts would sleep beside each listener.
    command: `exec sh "$BESTIR_MAILBOX/hook" ${verb}`,
  });
  const note = run("note");
  const listen = {
    ...run("listen"),
    asyncRewake: true,
    timeout: LISTENER_TIMEOUT_SECONDS,
    rewakeMessage: "Bestir:",
    rewakeSummary: "Message from Bestir",
  };
  const hold = {
    ...run("hold"),
    timeout: LISTENER_TIMEOUT_SECONDS,
    statusMessage: "Waiting for Bestir",
  };
  return {
    SessionStart: [note, listen],
    // Esc ends a turn with no hook, so the turn's start leaves a listener too.
    UserPromptSubmit: mode === "hold" ? [run("release")] : [note, listen],
    Stop: [note, mode === "hold" ? hold : listen],
    // Only Stop can hold a turn, so the other ways of coming to rest listen in either mode.
    StopFailure: [note, listen],
  };
}
