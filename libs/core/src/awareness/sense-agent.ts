import { AGENT_CLIS } from "@bestir/catalog";
import {
  type AgentInfo,
  type Foreground,
  type Known,
  SETTLE_WAIT_MAX_MS,
  type ShellStatus,
} from "@bestir/protocol";

/** After Enter or a change of agent, what follows from it has shown within this time. */
export const SETTLE_QUIET_MS = 1_000;

/** What a producer sees of a plain terminal in which it has found no agent. */
export interface ShellReading {
  readonly shellPid: number;
  readonly shell: Pick<ShellStatus, "phase" | "resuming" | "typedAhead">;
  /** The processes in the foreground. Null when they cannot be read. */
  readonly foreground: readonly Foreground[] | null;
  /** Whether the running command launches an agent, and that has not been found yet. */
  readonly launching: boolean;
  /** The process of the agent that was last found. */
  readonly agentPid: number | null;
}

/** What it means that no agent was found. A null clears the restore target, so it must be sure. */
export function withoutAgent(reading: ShellReading): Known<null> {
  const { shell, foreground, shellPid, agentPid } = reading;
  // The shell prompts once before the line that resumes its agent is typed.
  if (foreground === null || shell.resuming) return "unknown";
  const mayBeAgent = ({ pid, name }: Foreground): boolean =>
    pid === agentPid ||
    AGENT_CLIS.some(({ program }) => program === name) ||
    (reading.launching && pid !== shellPid);
  return foreground.some(mayBeAgent) ? "unknown" : { value: null };
}

export interface SettleReading extends Pick<ShellReading, "shell"> {
  readonly agent: Known<AgentInfo | null>;
  /** Whether an agent that can be identified is starting, and no dialog holds it up. */
  readonly expecting: boolean;
  /** Since the last Enter, mark or change of agent. */
  readonly quietMs: number;
}

/** Whether ending the terminal now would leave the right restore target. */
export function hasSettled({ shell, agent, expecting, quietMs }: SettleReading): boolean {
  if (expecting) return false;
  // Until the shell marks a line, nothing tells whether it is a launch.
  const awaitsMark = shell.phase === "entered" || shell.typedAhead === true;
  const hasAgent = agent !== "unknown" && agent.value !== null;
  if (awaitsMark && !hasAgent) return quietMs >= SETTLE_WAIT_MAX_MS;
  const idle = shell.phase === "prompt" && agent !== "unknown" && agent.value === null;
  return idle || quietMs >= SETTLE_QUIET_MS;
}
