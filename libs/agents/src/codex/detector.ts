import { AgentInfo } from "@bestir/protocol";
import type { Detail, Detector } from "../adapter.ts";
import { type Dialogs, dialogAmong, footerOf } from "../dialogs.ts";
import { jsonAs, tailReader } from "../transcript.ts";
import { withoutChoices } from "./arguments.ts";
import { codexCli } from "./cli.ts";
import { findRollout, isToolCall, kindOf, openingOf, RolloutRow } from "./rollout.ts";
import { threadsOf } from "./threads-of.ts";
import { UsageRecord } from "./usage.ts";

/** What the end of a rollout says. */
interface Tail extends Detail {
  /** When the turn that is under way last moved, in Unix milliseconds, or 0 between turns. */
  readonly movedAt: number;
  /** When its latest turn began. */
  readonly promptedAt: number;
}

const UNSAVED: Tail = { saved: false, usingTool: false, movedAt: 0, promptedAt: 0 };
/** The conversations whose tails are kept between looks. */
const FOLLOWED_MAX = 256;

interface Followed {
  readonly tail: () => Promise<Tail>;
  opening: Awaited<ReturnType<typeof openingOf>>;
}

/** Codex keeps no note of its state, so that is read from its rollout, and dialogs from its screen. */
export const codexDetector: Detector = detectorWith(new Map());

function detectorWith(followed: Map<string, Followed>): Detector {
  async function read(
    env: NodeJS.ProcessEnv,
    id: string,
  ): Promise<Tail & Pick<Followed, "opening">> {
    if (!followed.has(id) && followed.size >= FOLLOWED_MAX) followed.clear();
    const one = followed.get(id) ?? { tail: follow(env, id), opening: null };
    followed.set(id, one);
    const path = one.opening === null ? await findRollout(env, id) : null;
    if (path !== null) one.opening = await openingOf(path);
    return { ...(await one.tail()), opening: one.opening };
  }

  return {
    cli: codexCli,
    follow,
    dialogOn,
    resumeFlags: async (flags) => withoutChoices(flags),
    async detect(env, pid, notBefore, screen) {
      const threads = await Promise.all(
        (await threadsOf(env, pid)).map(async ({ id, openedAt }) => {
          const thread = await read(env, id);
          return { ...thread, id, openedAt, usedAt: Math.max(openedAt, thread.promptedAt) };
        }),
      );
      // It keeps a conversation open for a while after `/clear`, and its subagents' too.
      const [shown] = threads
        .filter(({ id, opening }) => (opening?.session_id ?? id) === id)
        .sort((a, b) => b.usedAt - a.usedAt);
      if (shown === undefined) return null;
      const dialog = dialogOn(await screen());
      const cwd = AgentInfo.shape.cwd.safeParse(shown.opening?.cwd).data;
      // A turn that a kill left open is not taken up again by a resume.
      const inTurn = shown.movedAt >= Math.max(notBefore, shown.openedAt);
      const state = dialog ? "awaiting_user" : inTurn ? "thinking" : "waiting";
      return { sessionId: shown.id, state, ...(cwd && { cwd }), ...(dialog && { dialog }) };
    },
  };
}

function follow(env: NodeJS.ProcessEnv, conversation: string): () => Promise<Tail> {
  return tailReader(() => findRollout(env, conversation), UNSAVED, tailIn);
}

function tailIn(lines: readonly string[], earlier: Tail): Tail {
  let tail: Tail = { ...earlier, saved: true };
  for (const line of lines) {
    const row = jsonAs(RolloutRow, line);
    if (row !== undefined) tail = { ...tail, ...newsIn(row) };
  }
  return tail;
}

function newsIn(row: RolloutRow): Partial<Tail> {
  const kind = kindOf(row);
  const at = Date.parse(row.timestamp ?? "") || 0;
  if (isToolCall(kind)) return { movedAt: at, usingTool: true };
  if (kind.endsWith("_call_output")) return { movedAt: at, usingTool: false };
  switch (kind) {
    case "event_msg/task_started":
      return { movedAt: at, usingTool: false, promptedAt: at };
    case "event_msg/task_complete":
    case "event_msg/turn_aborted":
      return { movedAt: 0, usingTool: false };
    case "token_usage_record": {
      const { model, usage } = UsageRecord.safeParse(row.payload).data ?? {};
      const label = AgentInfo.shape.model.safeParse(model).data;
      return { model: label, contextTokens: usage?.input_tokens };
    }
    default:
      return {};
  }
}

/** No conversation is open behind one of these, so the screen is the only way to know. */
const STARTUP_DIALOGS: Dialogs = [
  ["Trust this folder?", /Trust this folder\?/],
  ["Sign in", /Choose how you want to use Codex|Sign in with ChatGPT/],
  ["Hooks need review", /Hooks need review/],
  ["Working directory", /Working directory · resume/],
  ["Open in another app", /This conversation is open in another app/],
  ["Update available", /Update now/],
];

const TURN_DIALOGS: Dialogs = [
  ["permission prompt", /^\s*(Would you like to|Do you want to|Allow) .*\?/m],
  ["question", /^\s*Question \d+\/\d+/m],
];

/** A dialog takes the place of the input box, and names its keys in its last lines. */
const FOOTER_LINES = 2;
const FOOTER = /Press enter to (confirm|continue)|\benter (to submit|continue|confirm|select)\b/;

export function startupDialogOn(screen: string): string | null {
  return (
    dialogAmong(STARTUP_DIALOGS, screen) ?? (endsInDialog(screen) ? "a start-up question" : null)
  );
}

/** The name of the dialog that a screen ends in. */
function dialogOn(screen: string): string | null {
  if (!endsInDialog(screen)) return null;
  return dialogAmong(TURN_DIALOGS, screen) ?? dialogAmong(STARTUP_DIALOGS, screen) ?? "dialog";
}

function endsInDialog(screen: string): boolean {
  return FOOTER.test(footerOf(screen, FOOTER_LINES));
}
