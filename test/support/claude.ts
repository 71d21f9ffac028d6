import * as fs from "node:fs";
import { join } from "node:path";
import { Fleet, readLines } from "./fleet.ts";
import { Model } from "./model.ts";
import { textOf } from "./wires/content.ts";

/** A fleet in which `claude` is the real Claude Code, talking to a scripted model. */
export async function claudeFleet(env = {}) {
  const model = await Model.start();
  const fleet = new Fleet();
  setUpClaude(fleet, model);
  Object.assign(fleet.env, env);
  return { fleet, model };
}

/** Points Claude Code at the model, past its first-run questions, with the work folder trusted. */
export function setUpClaude(fleet, model) {
  Object.assign(fleet.env, {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_AUTH_TOKEN: "dummy-key-for-tests",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MAX_RETRIES: "0",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  });
  const projects = { [fleet.cwd]: { hasTrustDialogAccepted: true } };
  const config = JSON.stringify({ hasCompletedOnboarding: true, projects });
  fs.writeFileSync(join(fleet.env.HOME, ".claude.json"), config);
}

/** Writes the user's own `~/.claude/settings.json`, and gives its path. */
export function writeUserSettings(fleet, settings) {
  const path = join(fleet.env.HOME, ".claude", "settings.json");
  fs.mkdirSync(join(path, ".."), { recursive: true });
  fs.writeFileSync(path, JSON.stringify(settings));
  return path;
}

/** The paths of all of Claude Code's transcripts. */
export function transcripts(fleet) {
  const projects = join(fleet.env.HOME, ".claude", "projects");
  return fs
    .readdirSync(projects, { recursive: true })
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => join(projects, name));
}

/** Each input that entered a conversation, read from its transcript with none of Bestir's code. */
export function inputsOf(fleet, { agentSessionId }) {
  const path = transcripts(fleet).find((name) => name.endsWith(`${agentSessionId}.jsonl`));
  return readLines(path)
    .map((row) => (row.type === "user" ? row.message.content : row.attachment?.prompt))
    .map((content) => textOf(content ?? ""))
    .filter((text) => text !== "");
}

export function copiesOf(text, inputs) {
  return inputs.join("\n").split(text).length - 1;
}
