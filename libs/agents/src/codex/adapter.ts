// `bestir run --agent codex PROMPT -- FLAGS` starts the `codex` on that PATH twice: as the usual
// interface, which `bestir attach` shows, and as an *app-server* for this session alone. That is
// Codex with no interface, which runs the conversation and takes requests in JSON-RPC. A bridge of
// Bestir's stands between them and is the session's `pid`. It opens no port. Its one socket has
// mode 600, in a folder with mode 700. Codex's shared daemon is not used, and Bestir edits none of
// your files. It adds:
//
// - The briefing, after your own `developer_instructions`: It says how to dispatch, wait and
//   report.
// - A turn for each prompt, wake and follow-up: It is a user message, warm or cold, and no
//   keystroke is sent. The receipt is its row in the *rollout*, the JSON Lines file in which Codex
//   records a conversation.
// - One more folder that the sandbox may write: It is for the relay.
// - `PATH` and `BESTIR_RELAY` in `shell_environment_policy.set`: Codex runs commands in a login
//   shell, whose profile may drop `bestir` from the PATH.
//
// On Linux, a `codex` in a plain terminal is tied to its conversation by the lock that its process
// holds. Under the shared daemon, Bestir asks the daemon which threads name that process's port.
// Its state comes from its rollout and its screen, about once a second. Of several conversations
// that it has open, the one last opened or prompted counts. Putting a terminal to sleep leaves the
// daemon running, and so any turn that is under way there. Without `/proc`, it is recognised as a
// launch only.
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
