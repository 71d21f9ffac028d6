import { findAdapter } from "@bestir/agents";
import { type Home, SessionFiles } from "@bestir/host";
import type { AgentInfo, Known, TerminalInfo } from "@bestir/protocol";

/** The agent that a runner launched in this terminal, read the same way as the runner reads it. */
export async function sessionAgent(
  home: Home,
  terminal: TerminalInfo,
): Promise<Known<AgentInfo | null>> {
  const { session, pid } = terminal;
  const conversations = session && findAdapter(session.agent)?.conversations;
  if (session === null || conversations === undefined) return "unknown";
  if (conversations === null) return { value: null };
  const env = await new SessionFiles(home, session.id).environment();
  const folder = home.terminal(terminal.id);
  const agent = env && (await conversations?.observe({ ...terminal, folder, env }));
  if (!agent) return "unknown";
  return { value: { kind: session.agent, sessionId: agent.conversation, state: agent.state, pid } };
}
