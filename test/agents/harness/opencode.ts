import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { ROOT } from "../../support/fleet.ts";
import { writeHomeFile } from "../../support/terminals.ts";

export const USER_CONFIG = ".config/opencode/opencode.json";

export const DATABASE = ".local/share/opencode/opencode.db";

/** Runs one statement on opencode's own database, and gives its rows. */
export function query(fleet, sql, ...values) {
  const database = new DatabaseSync(join(fleet.env.HOME, DATABASE), { timeout: 10_000 });
  try {
    return database.prepare(sql).all(...values);
  } finally {
    database.close();
  }
}

export const opencode = {
  kind: "opencode",

  setUp(fleet, model) {
    fs.symlinkSync(join(ROOT, "node_modules/.bin/opencode"), join(fleet.bin, "opencode"));
    Object.assign(fleet.env, {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    });
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${model.url}/v1`, apiKey: "dummy-key-for-tests" },
      models: { first: {}, second: {} },
    };
    const config = {
      $schema: "https://opencode.ai/config.json",
      enabled_providers: ["scripted"],
      provider: { scripted },
      model: "scripted/first",
      permission: {
        bash: { "*": "ask", "sh *": "allow" },
        edit: "ask",
        external_directory: "allow",
      },
    };
    writeHomeFile(fleet, USER_CONFIG, JSON.stringify(config));
    // Without these, each start tries to install a library for plugins from npm.
    const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } };
    writeHomeFile(fleet, ".config/opencode/package-lock.json", JSON.stringify(lock));
    fs.mkdirSync(join(fleet.env.HOME, ".config/opencode/node_modules"));
  },

  inputsOf: (fleet, { agentSessionId }) =>
    query(
      fleet,
      `select part.data ->> 'text' as text from part join message on message.id = message_id
       where message.session_id = ? and message.data ->> 'role' = 'user' and text is not null
       order by message.time_created, part.id`,
      agentSessionId,
    ).map(({ text }) => text),

  garble(fleet) {
    const rename = (from, to) =>
      query(fleet, "update message set data = replace(data, ?, ?)", `"${from}"`, `"${to}"`);
    rename("tokens", "spending");
    return () => rename("spending", "tokens");
  },

  args: [],
  launchLine: (prompt) => `opencode --prompt ${prompt}`,
  ready: "ctrl+p commands",
  permission: { step: (command) => command, shown: "Permission required", allow: "\r" },
  edit: (path, line) => ({ tool: "write", input: { filePath: path, content: `${line}\n` } }),
  question(question, labels) {
    const options = labels.map((label) => ({ label, description: label }));
    return { tool: "question", input: { questions: [{ question, header: "Choose", options }] } };
  },
  subagent: (prompt) => ({
    tool: "task",
    input: { description: "Help", prompt, subagent_type: "general" },
  }),
  interrupt: { shown: "esc interrupt", keys: ["\x1b", "\x1b"] },
  newConversation: "/new",
  quit: "/exit",
  badFlag: /--replay-limit/,
};
