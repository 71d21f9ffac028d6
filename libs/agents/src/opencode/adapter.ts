// Bestir starts opencode in its usual terminal interface, with a plugin that says what the agent is
// doing and hands it each turn as a user's message.
//
// - Receipts and tokens: Read from opencode's own SQLite file, whether or not it is running.
//   Subagents count; the call that makes a title does not.
// - Many at once: opencode exits with `database is locked` if it starts just as another opens or
//   closes that file. Bestir's reads do not set this off, and for two minutes from each launch or
//   resume it holds the file open, which prevents it. Two can still collide while the file is first
//   made or upgraded: a session is then started again, and a plain terminal is left at its prompt.
// - API errors: opencode tries again by itself first. If the provider tells it to wait more than a
//   minute in a turn that Bestir began, the plugin ends that turn, and Bestir resumes it at that
//   time.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Refusal } from "@bestir/protocol";
import type { Adapter } from "../adapter.ts";
import { withApprovals } from "../approvals/mailbox.ts";
import { BRIEFING } from "../briefing.ts";
import { findProgram, readNote, writeLaunchFile } from "../launch.ts";
import { readApproval } from "./approvals.ts";
import { opencodeCli } from "./cli.ts";
import { holdDatabases } from "./database.ts";
import { holderOf, opencodeDetector, StatusNote } from "./detector.ts";
import {
  BRIEFING_FILE,
  configWith,
  lostRaceToStart,
  NEEDS_PLUGIN,
  readArguments,
  tuiConfigFor,
} from "./launch.ts";
import { opencodeLog } from "./log.ts";
import { ORDERS_FILE, type Orders, STATUS_FILE } from "./plugin/notes.ts";
import { opencodeRecord, subagentsActiveAt } from "./record.ts";
import { opencodeUsage } from "./usage.ts";

const PASSWORD_SIZE_BYTES = 24;

/** opencode, with a plugin for that launch only. None of the user's files is touched. */
export const opencode: Adapter = {
  kind: opencodeCli.kind,
  cli: opencodeCli,
  usage: opencodeUsage,
  detector: opencodeDetector,
  conversations: {
    newId: () => null,
    async observe({ folder }) {
      const status = (await readNote(join(folder, STATUS_FILE), StatusNote))?.value;
      if (!status?.conversation) return null;
      const { state, since, conversation, asking } = status;
      return withApprovals({ state, since, conversation, asking }, folder);
    },
    transcript: opencodeRecord,
    log: opencodeLog,
    readApproval,
    holderOf,
    subagentsActiveAt,
    // It asks nothing before its first turn, not even whether a folder is trusted.
    startupDialogOn: () => null,
    lostRaceToStart,
  },

  async check({ args, cwd, env }) {
    await findProgram(opencodeCli, env);
    readArguments(args);
    configWith(BRIEFING_FILE, env);
    await tuiConfigFor(env, cwd);
    if (/^(1|true)$/i.test(env.OPENCODE_PURE ?? "")) {
      throw new Refusal(`Start Bestir without OPENCODE_PURE: ${NEEDS_PLUGIN}.`);
    }
    if (env.OPENCODE_DB === ":memory:") {
      throw new Refusal(
        "Start Bestir without OPENCODE_DB=:memory:. The record is the proof that a wake arrived.",
      );
    }
  },

  async prepare({ args, cwd, env, folder, conversation, text }) {
    const orders: Orders = { conversation, text, ...readArguments(args) };
    await writeLaunchFile(folder, ORDERS_FILE, JSON.stringify(orders));
    const briefing = await writeLaunchFile(folder, BRIEFING_FILE, BRIEFING);
    const tuiConfig = await writeLaunchFile(folder, "tui.json", await tuiConfigFor(env, cwd));
    await holdDatabases(env);
    return {
      file: await findProgram(opencodeCli, env),
      args: [...(conversation === null ? [] : ["--session", conversation]), ...args],
      env: {
        ...env,
        OPENCODE_CONFIG_CONTENT: configWith(briefing, env),
        OPENCODE_TUI_CONFIG: tuiConfig,
        // Bestir needs no port. One that the user's flags or settings open must not be left unlocked.
        OPENCODE_SERVER_PASSWORD:
          env.OPENCODE_SERVER_PASSWORD || randomBytes(PASSWORD_SIZE_BYTES).toString("hex"),
      },
    };
  },
};
