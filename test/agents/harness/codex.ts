import * as fs from "node:fs";
import { join } from "node:path";
import { ROOT, readLines } from "../../support/fleet.ts";
import { textOf } from "../../support/wires/content.ts";
import { isPrompt } from "../../support/wires/responses.ts";
import { appendRow } from "./append-row.ts";

/** Its default sandbox and approvals are left as they are. */
function setUp(fleet, model) {
  const home = join(fleet.env.HOME, ".codex");
  // Codex will not work from a home in the temporary folder, and its sandbox may write there.
  const TMPDIR = join(fleet.folder, "tmp");
  for (const folder of [home, TMPDIR]) fs.mkdirSync(folder, { recursive: true });
  Object.assign(fleet.env, { TMPDIR, SCRIPTED_MODEL_KEY: "dummy-key-for-tests" });
  const program = [process.execPath, join(ROOT, "node_modules/.bin/codex")].map((w) => `'${w}'`);
  const script = `#!/bin/sh\nexec ${program.join(" ")} "$@"\n`;
  fs.writeFileSync(join(fleet.bin, "codex"), script, { mode: 0o755 });
  const config = `
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
# The fleet lies in /tmp. Bestir's home must be as closed to the sandbox as it is for a user.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "${model.url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."${fleet.cwd}"]
trust_level = "trusted"
`;
  fs.writeFileSync(join(home, "config.toml"), config);
}

export function rolloutOf(fleet, { agentSessionId }) {
  const sessions = join(fleet.env.HOME, ".codex", "sessions");
  const names = fs.readdirSync(sessions, { recursive: true });
  return join(
    sessions,
    names.find((name) => name.endsWith(`${agentSessionId}.jsonl`)),
  );
}

export const codex = {
  kind: "codex",
  setUp,
  inputsOf: (fleet, session) =>
    readLines(rolloutOf(fleet, session))
      .filter(({ type, payload }) => type === "response_item" && isPrompt(payload))
      .map(({ payload }) => textOf(payload.content)),
  garble: (fleet, session) =>
    appendRow(rolloutOf(fleet, session), {
      type: "event_msg",
      payload: { type: "task_complete", last_agent_message: { said: "DONE: no" } },
    }),
  args: [],
  launchLine: (prompt) => `codex --no-daemon ${prompt}`,
  ready: "scripted default",
  permission: {
    step: (cmd) => ({
      tool: "exec_command",
      input: { cmd, sandbox_permissions: "require_escalated", justification: "It must." },
    }),
    shown: "Would you like to run",
    allow: "\r",
  },
  edit: (path, line) =>
    `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch\nEOF`,
  question(question, labels) {
    const options = labels.map((label) => ({ label, description: label }));
    const questions = [{ id: "choice", question, header: "Choose", options }];
    return { tool: "request_user_input", input: { questions } };
  },
  questionArgs: ["-c", "features.default_mode_request_user_input=true"],
  subagent: (message) => ({ namespace: "multi_agent_v1", tool: "spawn_agent", input: { message } }),
  interrupt: { shown: "esc to interrupt", keys: ["\x1b"] },
  newConversation: "/clear",
  quit: "/exit",
};
