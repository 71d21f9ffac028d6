import * as fs from "node:fs";
import { join } from "node:path";
import { ROOT, readLines } from "../../support/fleet.ts";
import { writeHomeFile } from "../../support/terminals.ts";
import { appendRow } from "./append-row.ts";

/** These are scripts for Node, which the fleet's PATH lacks. */
function install(fleet, program) {
  const real = join(ROOT, "node_modules/.bin", program);
  const script = `#!/bin/sh\nexec '${process.execPath}' '${real}' "$@"\n`;
  fs.writeFileSync(join(fleet.bin, program), script, { mode: 0o755 });
}

export function filesIn(folder, pattern) {
  const names = fs.readdirSync(folder, { recursive: true });
  return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
}

const QUIET = {
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

/** What the bridge gives all of them. */
const bridged = {
  speaksAcp: true,
  garble: (fleet, { id }) =>
    appendRow(filesIn(join(fleet.home.root, "sessions", id), /^acp-/)[0], { type: "new" }),
  ready: "Type a line",
  permission: { step: (command) => command, shown: "Type allow", allow: "allow\r" },
  interrupt: { shown: "RESULT-2", keys: ["\x03"] },
};

export const gemini = {
  ...bridged,
  kind: "gemini",

  setUp(fleet, model) {
    install(fleet, "gemini");
    Object.assign(fleet.env, {
      GOOGLE_GEMINI_BASE_URL: model.url,
      GEMINI_API_KEY: "dummy-key-for-tests",
    });
    const settings = {
      ...QUIET,
      general: { ...QUIET.general, maxAttempts: 1 },
      model: { name: "gemini-2.5-pro" },
      security: { auth: { selectedType: "gemini-api-key" } },
    };
    writeHomeFile(fleet, ".gemini/settings.json", JSON.stringify(settings));
    const rule = 'toolName = "run_shell_command"\ncommandPrefix = "sh"\ndecision = "allow"';
    writeHomeFile(fleet, ".gemini/policies/own.toml", `[[rule]]\n${rule}\npriority = 100\n`);
  },

  inputsOf(fleet, { agentSessionId }) {
    const name = RegExp(`chats/session-.*${agentSessionId.slice(0, 8)}\\.jsonl$`);
    const rows = filesIn(join(fleet.env.HOME, ".gemini/tmp"), name).flatMap(readLines);
    let messages = [];
    for (const { $rewindTo, $patch, $set, ...row } of rows) {
      const isNew = row.id && !messages.some(({ id }) => id === row.id);
      const end = messages.findIndex(({ id }) => id === $rewindTo);
      messages = ($set?.messages ?? messages)
        .slice(0, end === -1 ? undefined : end)
        .filter(({ id }) => !$patch?.removeIds?.includes(id))
        .concat(isNew ? [row] : []);
    }
    return messages
      .filter(({ type }) => type === "user")
      .flatMap(({ content }) => content.flatMap(({ text }) => text ?? []))
      .filter((text) => !text.startsWith("<session_context>"));
  },

  args: [],
  edit: (path, line) => ({ tool: "write_file", input: { file_path: path, content: `${line}\n` } }),
  badFlag: /no-such-flag|noSuchFlag|such-flag/,
};

export const copilot = {
  ...bridged,
  kind: "copilot",

  setUp(fleet, model) {
    install(fleet, "copilot");
    Object.assign(fleet.env, {
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`,
      COPILOT_MODEL: "first",
    });
  },

  inputsOf: (fleet, { agentSessionId }) =>
    readLines(join(fleet.env.HOME, ".copilot/session-state", agentSessionId, "events.jsonl"))
      .filter(({ type }) => type === "user.message")
      .map(({ data }) => data.content),

  args: ["--allow-tool", "shell(sh:*)"],
  edit: (path, line) => ({ tool: "create", input: { path, file_text: `${line}\n` } }),
};

/** It is derived from Gemini CLI, and has cases of its own only. */
export const qwen = {
  kind: "qwen",

  setUp(fleet, model) {
    install(fleet, "qwen");
    const env = `OPENAI_BASE_URL=${model.url}/v1\nOPENAI_MODEL=first\nOPENAI_API_KEY=dummy-key-for-tests`;
    writeHomeFile(fleet, ".qwen/.env", env);
    writeHomeFile(fleet, ".qwen/settings.json", JSON.stringify(QUIET));
  },
};
