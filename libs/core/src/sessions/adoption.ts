import { Refusal, type SessionSpec, type TerminalState, type TerminalView } from "@bestir/protocol";
import { recogniseAgentCommand } from "../awareness/agent-command.ts";
import { commandsIn } from "../awareness/shell-words.ts";
import { labelOf } from "../text.ts";

type Adoptee = Required<Pick<SessionSpec, "agent" | "args" | "cwd" | "adopts">>;

/** The session that the agent in a plain terminal would become. Throws a `Refusal` if there is none. */
export function adopteeIn({ id, state, session, snapshot, restoreTarget }: TerminalView): Adoptee {
  if (session !== null) {
    throw new Refusal(`Terminal ${id} belongs to ${labelOf(session.name, session.id)} already.`);
  }
  if (state !== "active") {
    throw new Refusal(
      `Terminal ${id} is ${state}. Adopt it once \`bestir term ls\` shows it active.`,
    );
  }
  const { agent } = snapshot;
  if (agent === null) {
    throw new Refusal(
      `No agent whose conversation Bestir can resume is running in ${id}. Start one there, or use \`bestir run\`.`,
    );
  }
  if (agent.blank) {
    throw new Refusal(
      `Nothing has been said to the agent in ${id}, so it has nothing to resume. Use \`bestir run\`.`,
    );
  }
  const command =
    restoreTarget.kind === "exact" ? recogniseAgentCommand(restoreTarget.command) : null;
  const args = commandsIn(["agent", ...(command?.flags ?? [])].join(" "))
    .flat()
    .slice(1);
  return {
    agent: agent.kind,
    args: args.map(({ value }) => value),
    cwd: agent.cwd ?? snapshot.cwd,
    adopts: { terminal: id, conversation: agent.sessionId },
  };
}

type Handover = { do: "launch" } | { do: "wait" } | { do: "end"; pid: number };

/**
 * An agent that was started by hand has none of Bestir's hooks, so it makes way for a launch of its
 * own conversation: between turns, with nobody attached. The launch waits until the terminal has
 * forgotten that conversation, so that no restore can bring it back beside the session.
 */
export function handoverOf(
  conversation: string,
  state: TerminalState | null,
  viewers: number,
): Handover {
  if (state === null || state.state === "unknown") return { do: "wait" };
  if (state.state === "closed" || state.lastAgent?.sessionId !== conversation)
    return { do: "launch" };
  const { agent, foreground } = state.snapshot;
  const pid = agent?.pid ?? foreground?.pid;
  const free = state.state === "active" && agent?.state === "waiting" && viewers === 0;
  return free && pid !== undefined ? { do: "end", pid } : { do: "wait" };
}
