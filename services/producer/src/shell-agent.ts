import { DETECTORS, type Detector, dialogOn, findDetector } from "@bestir/agents";
import { type AgentCommand, quoteWord, recogniseAgentCommand, withoutAgent } from "@bestir/core";
import { commandLineOf, environmentOfProcess } from "@bestir/machine";
import {
  type Foreground,
  SETTLE_WAIT_MAX_MS,
  type ShellStatus,
  type TerminalInfo,
} from "@bestir/protocol";
import { type AgentReading, agentDescriber } from "./agent-reading.ts";
import type { ForegroundSensor } from "./sensors/foreground.ts";

const EXPECTING_POLL_MS = 250;
const UNSURE_POLL_MS = 2_000;
/** Any program might go on to start an agent, but each look reads the whole process table. */
const OTHER_PROGRAM_POLL_MS = 60_000;
/** An agent is among the first processes of its job, and a build may have hundreds. */
const PROCESSES_ASKED_MAX = 32;

interface ShellAgentParts {
  readonly terminal: TerminalInfo;
  readonly hostEnv: NodeJS.ProcessEnv;
  readonly sensor: ForegroundSensor;
  screen(): Promise<string>;
}

interface Found {
  readonly pid: number;
  /** The foreground process when it was found: itself, or a launcher such as npx. */
  readonly leader: number;
  read(): Promise<AgentReading | null>;
}

/** An agent that a person started in a plain terminal. It is the one in the foreground there. */
export class ShellAgent {
  readonly #parts: ShellAgentParts;
  #shell: ShellStatus;
  /** The agent that the last command launches, until it is found. */
  #launch: (AgentCommand & { at: number }) | null = null;
  #found: Found | null = null;

  constructor(parts: ShellAgentParts, shell: ShellStatus) {
    this.#parts = parts;
    this.#shell = { ...shell, command: null };
  }

  get shell(): ShellStatus {
    return this.#shell;
  }

  /** Gives the command line, if the status brings a new one. */
  update(shell: ShellStatus): string | null {
    const line = shell.command?.number === this.#shell.command?.number ? null : shell.command?.line;
    this.#shell = shell;
    if (!line) return null;
    const command = recogniseAgentCommand(line);
    this.#launch = command && { ...command, at: performance.now() };
    return line;
  }

  async read(foreground: Foreground | null): Promise<AgentReading> {
    if (foreground === null) return { agent: "unknown", pollMs: UNSURE_POLL_MS };
    const { terminal, sensor } = this.#parts;
    const known = this.#found?.leader === foreground.pid && (await this.#found.read());
    if (known) return known;
    const isShell = foreground.pid === terminal.pid;
    if (isShell && this.#shell.phase === "prompt") return this.#withoutAgent([foreground]);

    const leading = await this.#search([foreground], foreground);
    if (leading !== null) return leading;
    const members = isShell ? [foreground] : await sensor.members(terminal.pid);
    const others = members?.filter(({ pid }) => pid !== foreground.pid) ?? [];
    return (await this.#search(others, foreground)) ?? this.#withoutAgent(members);
  }

  async #search(processes: Foreground[], leader: Foreground): Promise<AgentReading | null> {
    for (const { pid } of processes.slice(0, PROCESSES_ASKED_MAX)) {
      const env = (await environmentOfProcess(pid)) ?? this.#parts.hostEnv;
      for (const detector of DETECTORS) {
        const read = this.#readerOf(detector, env, pid);
        const reading = await read();
        if (reading === null) continue;
        const launch = this.#launch?.cli.kind === detector.cli.kind ? this.#launch : null;
        // Behind an alias or a script, or among several launches, the typed line does not say how
        // to start it again.
        const needsCommand = (launch === null || launch.ambiguous) && this.#found?.pid !== pid;
        this.#found = { pid, leader: leader.pid, read };
        this.#launch = null;
        // A shell that marks nothing gives no prompt to type a resume at.
        if (!needsCommand || this.#shell.phase === "starting") return reading;
        const args = (await commandLineOf(pid)).slice(1).map(quoteWord);
        return { ...reading, command: [launch?.launcher ?? detector.cli.kind, ...args].join(" ") };
      }
    }
    return null;
  }

  #readerOf(detector: Detector, env: NodeJS.ProcessEnv, pid: number): Found["read"] {
    const { terminal, screen, hostEnv } = this.#parts;
    const describe = agentDescriber(detector, env, screen);
    // A wrapper script, or `NAME=value agent`, is not part of the line that resumes it.
    const moved = (detector.cli.homeVariables ?? []).flatMap((name) =>
      env[name] && env[name] !== hostEnv[name] ? [[name, env[name]]] : [],
    );
    const home = moved.length > 0 && { homeVariables: Object.fromEntries(moved) };
    return async () => {
      const detected = await detector.detect(env, pid, terminal.startedAt, screen);
      return detected && describe({ ...detected, ...home }, pid);
    };
  }

  async #withoutAgent(foreground: Foreground[] | null): Promise<AgentReading> {
    const { terminal, screen } = this.#parts;
    const shell = this.#shell;
    const launch = shell.phase === "running" ? this.#launch : null;
    const agent = withoutAgent({
      shellPid: terminal.pid,
      shell,
      foreground,
      launching: launch !== null,
      agentPid: this.#found?.pid ?? null,
    });
    const startupDialog = (agent === "unknown" && dialogOn(await screen())) || undefined;
    const expecting =
      launch !== null &&
      startupDialog === undefined &&
      findDetector(launch.cli.kind) !== null &&
      performance.now() - launch.at < SETTLE_WAIT_MAX_MS;
    if (expecting) return { agent, expecting, pollMs: EXPECTING_POLL_MS };
    if (agent === "unknown") return { agent, startupDialog, pollMs: UNSURE_POLL_MS };
    return { agent, pollMs: shell.phase === "prompt" ? null : OTHER_PROGRAM_POLL_MS };
  }
}
