// Any agent that speaks the Agent Client Protocol. It has no terminal and no record that Bestir can
// read, so a bridge draws its terminal and keeps a journal. Start at `bridge/conversation.ts`.
//
// How a wake is proven. The bridge keeps a journal in the session's folder, which `bestir log` and
// `bestir stats` read. A message has its receipt once the agent begins to answer it. Whenever a
// conversation is loaded, the agent replays its own history, and the bridge compares:
//
// - If it holds a message with no receipt, as after a kill, that is its receipt, and it is not sent
//   again.
// - If it lacks the prompt of a turn that failed or was cancelled, that goes before the next one.
//   Gemini CLI drops such a turn, so its history is also read straight after one.
// - If it is empty, though the model has answered before, the resume fails. Qwen Code loads a
//   conversation that it has lost as an empty one.
import { join } from "node:path";
import { type Environment, programPath } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import which from "which";
import type { Adapter } from "../adapter.ts";
import { withApprovals } from "../approvals/mailbox.ts";
import { CHOOSES_CONVERSATION, findProgram, readNote, writeLaunchFile } from "../launch.ts";
import { readApproval } from "./approvals.ts";
import { ORDERS_FILE, type Orders, STATUS_FILE, Status } from "./bridge/notes.ts";
import { type AcpKind, DIALECTS, type Dialect } from "./dialects.ts";
import { journalLog, journalTranscript, journalUsage } from "./record.ts";

/** What the command of a profile with `agent = "acp"` is called on its PATH. */
const STAND_IN = "bestir-acp-agent";

const REFUSED_FLAGS: readonly (readonly [RegExp, string])[] = [
  [/^(-r|--resume|--continue|--session-id)(=|$)/, CHOOSES_CONVERSATION],
  [/^(-p|-i|--prompt|--prompt-interactive|--interactive)(=|$)/, "give the prompt to `bestir run`"],
];

function adapterOf(kind: AcpKind): Adapter {
  const { cli, args: ownArgs, variables }: Dialect = DIALECTS[kind];
  const programIn = (env: Environment): Promise<string> =>
    cli === undefined ? profileCommand(env) : findProgram(cli, env);
  return {
    kind,
    ...(cli === undefined ? { standIn: STAND_IN } : { cli }),
    usage: journalUsage,
    conversations: {
      newId: () => null,
      async observe({ folder }) {
        const note = await readNote(join(folder, STATUS_FILE), Status);
        return note && withApprovals({ ...note.value, since: note.writtenAt }, folder);
      },
      transcript: journalTranscript,
      log: journalLog,
      readApproval,
      // Only a cancellation gets into a turn, and Gemini CLI then forgets all of that turn.
      hearsOnlyBetweenTurns: true,
      startupDialogOn: () => null,
    },

    async check({ args, env }) {
      await programIn(env);
      // Another agent's flags may mean anything.
      for (const [pattern, reason] of cli === undefined ? [] : REFUSED_FLAGS) {
        const flag = args.find((word) => pattern.test(word))?.split("=")[0];
        if (flag !== undefined) throw new Refusal(`Leave out ${kind}'s ${flag}: ${reason}.`);
      }
    },

    async prepare({ args, cwd, env, folder, conversation, parts }) {
      const program = await programIn(env);
      const orders: Orders = {
        kind,
        program,
        args: [...args, ...ownArgs],
        cwd,
        conversation,
        parts,
      };
      await writeLaunchFile(folder, ORDERS_FILE, JSON.stringify(orders));
      return {
        file: process.execPath,
        args: [programPath("runner", "acp-bridge"), folder],
        env: { ...env, ...(await variables?.(env)) },
      };
    },
  };
}

async function profileCommand(env: Environment): Promise<string> {
  const path = await which(STAND_IN, { path: env.PATH ?? "", nothrow: true });
  if (path !== null) return path;
  throw new Refusal(
    'An ACP agent needs a profile in settings.toml: [profiles.NAME], with agent = "acp" and command = ["program", "--acp"]. Then use --agent NAME.',
  );
}

export const acpAdapters: readonly Adapter[] = (Object.keys(DIALECTS) as AcpKind[]).map(adapterOf);
