// The cases that every agent goes through:
//
// - Parent: Woken once by each child; five results in one turn; tokens; cold; killed between send
//   and receipt; two in one folder.
// - Child: The gate and markers; approvals and `tell`, through a kill of the stack; a stall; killed
//   in mid-turn; API errors; a changed record; 200 kB; a bad flag.
// - With a person: A half-typed line; Esc; a new conversation; quitting; started by hand, put to
//   sleep and resumed.
// - As people set it up: Behind a wrapper that moves its home; asked about `bestir term`.
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../support/fleet.ts";
import { Model } from "../support/model.ts";
import { copilot, gemini } from "./harness/acp.ts";
import { claude } from "./harness/claude.ts";
import { codex } from "./harness/codex.ts";
import { opencode } from "./harness/opencode.ts";

/**
 * The agents that every case here runs against. A harness has:
 * - `kind`, as in `--agent`;
 * - `setUp(fleet, model)`, which puts the CLI on the fleet's PATH and points it at the model;
 * - `inputsOf(fleet, session)`, each input in the agent's own record, read with none of Bestir's code;
 * - `garble(fleet, session)`, which changes that record as a new version might, and gives the undo;
 * - `args`, under which `sh FILE` runs unasked and `permission.step` does not;
 * - `launchLine(prompt)`, which starts it by hand, also so that `permission.step` asks;
 * - `ready`, on the screen once it can be typed at;
 * - `permission`: the model's `step` that asks to run a command, what is `shown`, the keys to `allow` it;
 * - `edit(path, line)`, `question(text, labels)` and `subagent(prompt)`, the model's steps for those,
 *   and `questionArgs`, if it needs any to have a tool for questions;
 * - `interrupt`: what is `shown` in mid-turn, and the `keys` that cut the turn short;
 * - `newConversation` and `quit`, as a person types them;
 * - `badFlag`, what it says of an unknown flag, if that is not the flag's name.
 */
export const AGENTS = [claude, codex, opencode, gemini, copilot];

/** Those with an interface of their own. A harness with `speaksAcp` lacks the fields for one. */
export const TERMINAL_AGENTS = AGENTS.filter(({ speaksAcp }) => !speaksAcp);

/** A fleet with every agent set up. `start` runs the one under test with its harness's arguments. */
export async function fleetFor(agent, env = {}) {
  const model = await Model.start();
  const fleet = new Fleet(env);
  for (const each of AGENTS) await each.setUp(fleet, model);
  const start = (name, prompt, ...flags) =>
    fleet.run(agent.kind, name, prompt, ...flags, "--", ...agent.args);
  const inputsOf = async (name) => agent.inputsOf(fleet, await fleet.client.show(name));
  const copiesOf = async (text, name) => (await inputsOf(name)).join("\n").split(text).length - 1;
  /** Has a shell command finish below a session, with these words. */
  const tell = (parent, words) =>
    fleet.client.run({ agent: "exec", parent, prompt: `echo '${words}'`, cwd: fleet.cwd });
  return { fleet, model, start, inputsOf, copiesOf, tell };
}

/** Keys that come closer together are taken for a paste, or two Escs for one key. */
export const KEY_GAP_MS = 300;

/** Has a person type a line and then press Enter. */
export async function say(me, line) {
  me.press(line);
  await me.sees(line);
  await sleep(KEY_GAP_MS);
  me.press("\r");
}

/** Puts a script in the place of an agent's program. It runs `lines`, then the program with `words`. */
export function wrap(fleet, program, lines, words = '"$@"') {
  const [path, real] = [program, `real-${program}`].map((name) => join(fleet.bin, name));
  fs.renameSync(path, real);
  fs.writeFileSync(path, `#!/bin/sh\n${lines}\nexec '${real}' ${words}\n`, { mode: 0o755 });
}
