import { join } from "node:path";
import { makeFolder, programPath } from "@bestir/machine";
import type { Adapter } from "../adapter.ts";
import { withApprovals } from "../approvals/mailbox.ts";
import { findProgram, readNote, writeLaunchFile } from "../launch.ts";
import { relayPaths } from "../relay/layout.ts";
import { UnknownForm } from "../transcript.ts";
import { trustRootsOf } from "../trust.ts";
import { readApproval } from "./approvals.ts";
import { readArguments } from "./arguments.ts";
import { Doubt, ORDERS_FILE, type Orders, STATUS_FILE, Status } from "./bridge/notes.ts";
import { codexCli } from "./cli.ts";
import { codexDetector, startupDialogOn } from "./detector.ts";
import { codexLog } from "./log.ts";
import { codexTranscript, lastModelFlag } from "./rollout.ts";
import { holderOf } from "./threads-of.ts";
import { asksForTrust } from "./trust.ts";
import { codexUsage } from "./usage.ts";

/**
 * Codex, as its own terminal interface and a private app-server with a bridge between them. All
 * that Bestir adds goes in by flag or over that bridge, so none of the user's files is touched.
 */
export const codex: Adapter = {
  kind: codexCli.kind,
  cli: codexCli,
  usage: codexUsage,
  detector: codexDetector,
  asksForTrust,
  conversations: {
    newId: () => null,
    async observe({ folder }) {
      const note = (await readNote(join(folder, STATUS_FILE), Status.or(Doubt)))?.value ?? null;
      if (note === null || !("doubt" in note)) return note && withApprovals(note, folder);
      throw new UnknownForm(`From Codex's app-server, ${note.doubt}`);
    },
    transcript: codexTranscript,
    log: codexLog,
    startupDialogOn,
    readApproval,
    holderOf,
  },

  async check({ args, cwd, env }) {
    await findProgram(codexCli, env);
    readArguments(args, cwd);
  },

  async prepare({ args, cwd, env, folder, conversation, text }) {
    const own = readArguments(args, cwd);
    const { requests, replies } = relayPaths(folder);
    await Promise.all([requests, replies].map(makeFolder));
    // Codex runs commands in a login shell, whose profile may set a PATH with no `bestir` on it.
    // Its settings may also withhold all other variables.
    const variables = Object.entries({ PATH: env.PATH ?? "", BESTIR_RELAY: folder }).flatMap(
      ([name, value]) => ["-c", `shell_environment_policy.set.${name}=${JSON.stringify(value)}`],
    );
    const orders: Orders = {
      codex: await findProgram(codexCli, env),
      serverArgs: [...own.server, ...variables],
      // With no folder named, a remote interface does not ask whether this one is trusted.
      interfaceArgs: [
        ...(conversation === null ? own.first : ["resume", conversation, ...own.later]),
        // Without it, a `/clear` after a resume would fall back to the default model.
        ...(conversation === null ? [] : await lastModelFlag(env, conversation)),
        ...["--cd", cwd],
        // The interface sends its own flags along, and those replace the server's whole table.
        ...variables,
      ],
      permissionsWithheld: conversation !== null && own.later.length < own.first.length,
      cwd,
      trustRoots: await trustRootsOf(cwd, env),
      writableFolders: own.writableFolders,
      text,
    };
    await writeLaunchFile(folder, ORDERS_FILE, JSON.stringify(orders));
    return { file: process.execPath, args: [programPath("runner", "codex-bridge"), folder], env };
  },
};
