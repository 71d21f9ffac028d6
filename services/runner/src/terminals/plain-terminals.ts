import { join } from "node:path";
import { dialogOn, prepareResume, withDetectionVariables } from "@bestir/agents";
import {
  endOf,
  mostRecentTargetOf,
  restoreTargetOf,
  resumeCommandFor,
  upkeepOf,
} from "@bestir/core";
import {
  type Environment,
  type Home,
  ownerOfTerminal,
  removeCaller,
  setOwnerOfTerminal,
} from "@bestir/machine";
import { prepareShell } from "@bestir/machine/shell";
import {
  bucketKey,
  type Fence,
  hostSubject,
  producerOperations,
  Refusal,
  type TerminalAction,
  type TerminalInfo,
  type TerminalState,
  Unavailable,
} from "@bestir/protocol";
import { pause, Reconciler, SerialQueues } from "@bestir/runtime";
import { environmentById } from "../environment.ts";
import type { RunnerParts, RunnerReply } from "../parts.ts";
import { nearestFolder, requireFolder, requireShell, usableShell } from "./shell.ts";

/** How long the fold may take over a terminal's last frames, before the caller is to try again. */
const FOLD_WAIT_MAX_MS = 3_000;
const FOLD_POLL_MS = 20;

type Plain = TerminalInfo & { shell: string };
type Action<Do> = Extract<TerminalAction, { do: Do }>;
type Done = RunnerReply<"terminal-order">;
const DONE: Done = { resuming: false };

/** What is typed into a terminal runs as whoever opened it, so a session may use only its own. */
export async function refuseIfNotOwner(
  home: Home,
  terminal: string,
  caller: string | null,
): Promise<void> {
  if (caller === null || caller === (await ownerOfTerminal(home, terminal))) return;
  throw new Refusal(
    `This session did not open terminal ${terminal}, so it may only read its screen. \`bestir term new\` opens one of its own.`,
  );
}

/** This host's terminals that belong to no session: does what is asked, and restores the lost. */
export class PlainTerminals {
  readonly #queues = new SerialQueues();
  readonly #parts: RunnerParts;
  readonly #upkeep: Reconciler;

  constructor(parts: RunnerParts) {
    const { pty, context } = parts;
    this.#parts = parts;
    this.#upkeep = new Reconciler(
      (id) => this.#queues.run(id, () => this.#keepUp(id)),
      context.log,
    );
    for (const id of pty.terminals.keys()) this.#upkeep.touch(id);
    pty.listen((event) => {
      if (event.event === "changed") this.#upkeep.touch(event.terminal.id);
    });
  }

  /** `caller` is the session that asks, or null for a person. */
  async act(id: string, action: TerminalAction, caller: string | null): Promise<Done> {
    const { pty, context } = this.#parts;
    if (pty.terminals.has(id)) await refuseIfNotOwner(context.home, id, caller);
    // A line must not wait behind a sleep, to be typed long after its caller has given up.
    if (action.do === "type") return this.#type(this.#plain(id), action.text, action.force);
    return this.#queues.run(id, async () => {
      switch (action.do) {
        case "open":
          return this.#open(id, action, caller);
        case "sleep":
          return this.#sleep(this.#plain(id));
        case "wake":
          return this.#wake(this.#plain(id), action.mostRecent);
        case "close":
          return pty.terminals.has(id) ? this.#close(this.#plain(id)) : DONE;
      }
    });
  }

  stop(): Promise<void> {
    return this.#upkeep.stop();
  }

  async #keepUp(id: string): Promise<number | null> {
    const terminal = this.#parts.pty.terminals.get(id);
    const upkeep = terminal && upkeepOf(terminal, Date.now());
    if (upkeep?.do === "rest") return upkeep.forMs;
    if (upkeep?.do === "restore") await this.#wake(this.#plain(id), false);
    if (upkeep?.do === "release") await this.#release(id, await this.#claim(id, "act"));
    return null;
  }

  async #open(id: string, { cwd, shell }: Action<"open">, caller: string | null): Promise<Done> {
    if (this.#parts.pty.terminals.has(id)) return DONE;
    const env = await this.#environmentOf(id);
    const folder = await requireFolder(cwd, env);
    const program = await requireShell(shell, env);
    if (caller !== null) await setOwnerOfTerminal(this.#parts.context.home, id, caller);
    await this.#launch(id, folder, program);
    return DONE;
  }

  async #type({ id, exit }: Plain, text: string, force: boolean): Promise<Done> {
    if (exit !== null) {
      throw new Refusal(`Terminal ${id} has no shell running. \`bestir term wake\` starts one.`);
    }
    const dialog = force ? null : await this.#dialogIn(id);
    if (dialog !== null) {
      throw new Refusal(
        `A dialog is open there (${dialog}), and Enter would answer it. Attach to answer it yourself, or add --force.`,
      );
    }
    await this.#parts.pty.call("type", { terminal: id, text, force });
    return DONE;
  }

  /** The screen is more up to date, but the agent's state also covers dialogs that are not recognised there. */
  async #dialogIn(terminal: string): Promise<string | null> {
    const { pty } = this.#parts;
    const agent = (await this.#stateOf(terminal))?.snapshot.agent;
    const asked = agent?.state === "awaiting_user" ? (agent.dialog ?? "dialog") : null;
    const { status } = await pty.call("shell", { terminal });
    // At a prompt, a dialog on the screen is a dead agent's. But any program can print that mark.
    if (asked === null && status?.phase === "prompt") return null;
    return dialogOn((await pty.call("screen", { terminal })).text) ?? asked;
  }

  async #sleep({ id: terminal, exit }: Plain): Promise<Done> {
    const { bus, pty, context } = this.#parts;
    if (exit === null) {
      const subject = hostSubject(context.host, "settle");
      await bus.request(subject, producerOperations.settle, { terminal });
    }
    const fence = await this.#claim(terminal, "act");
    await pty.call("end", { fence, terminal, force: false, ending: "sleeping" });
    return DONE;
  }

  async #wake(terminal: Plain, mostRecent: boolean): Promise<Done> {
    const { id, shell } = terminal;
    const end = endOf(terminal);
    if (end === null) return DONE;
    if (end === "closed") throw new Refusal(`Terminal ${id} has been closed.`);
    const state = await this.#finalStateOf(id);
    const target = mostRecent ? mostRecentTargetOf(state) : restoreTargetOf(state);
    if (mostRecent && target.kind === "none") {
      throw new Refusal(`No agent that can resume has run in ${id}. Leave out --most-recent.`);
    }
    const cwd = await nearestFolder(state.snapshot.cwd);
    const env = await this.#environmentOf(id);
    const line = resumeCommandFor(await prepareResume(target, env), cwd) ?? undefined;
    await this.#launch(id, cwd, await usableShell(shell, env), line);
    return { resuming: line !== undefined };
  }

  async #close({ id: terminal }: Plain): Promise<Done> {
    const fence = await this.#claim(terminal, "act");
    await this.#parts.pty.call("end", { fence, terminal, force: false, ending: "closed" });
    await this.#release(terminal, fence);
    return DONE;
  }

  /** It ends no process, so a job that was left running past `exit` goes on. */
  async #release(terminal: string, fence: Fence): Promise<void> {
    const { pty, claims, context } = this.#parts;
    await pty.call("release", { fence, terminal });
    claims.forget({ host: context.host, id: terminal });
    await removeCaller(context.home, `terminal-${terminal}`);
  }

  /** The environment of whoever opened the terminal. Each of its shells gets it. */
  #environmentOf(id: string): Promise<Environment> {
    return environmentById(this.#parts.context, `terminal-${id}`);
  }

  /** The one way that a plain terminal gets a process: its first, a wake or a restore. */
  async #launch(id: string, cwd: string, shell: string, firstLine?: string): Promise<void> {
    const { pty, context } = this.#parts;
    const env = await withDetectionVariables(context.home, await this.#environmentOf(id));
    const command = prepareShell({
      shell,
      // PWD keeps a folder that was reached through a link under the name that the person knows.
      env: { ...env, SHELL: shell, PWD: cwd },
      folder: join(context.home.root, "shell"),
      returnTo: pty.terminals.has(id) ? cwd : undefined,
    });
    const owner = await ownerOfTerminal(context.home, id);
    // It gets no credential, since the end of a session ends every process that has that.
    if (owner !== null) command.env.BESTIR_SESSION = owner;
    const fence = await this.#claim(id, "launch");
    await pty.call("launch", {
      fence,
      terminal: id,
      session: null,
      cwd,
      command,
      shell,
      firstLine,
    });
    context.log.info({ terminal: id, resuming: firstLine !== undefined }, "opened a shell");
  }

  async #claim(id: string, purpose: "act" | "launch"): Promise<Fence> {
    const fence = await this.#parts.claims.win({ host: this.#parts.context.host, id }, purpose);
    if (fence === null) throw new Unavailable(`another runner holds the claim on terminal ${id}`);
    return fence;
  }

  /** The state once the terminal's end is folded, and with it every frame before that. */
  async #finalStateOf(id: string): Promise<TerminalState> {
    const { signal } = this.#parts.context;
    const deadline = performance.now() + FOLD_WAIT_MAX_MS;
    while (performance.now() < deadline && !signal.aborted) {
      const state = await this.#stateOf(id);
      if (state !== null && state.state !== "active" && state.state !== "unknown") return state;
      await pause(FOLD_POLL_MS, signal);
    }
    throw new Unavailable(`the fold has yet to hear that terminal ${id} ended`);
  }

  async #stateOf(id: string): Promise<TerminalState | null> {
    const { terminalStore, context } = this.#parts;
    return (await terminalStore.read(bucketKey(context.host, id))).value;
  }

  #plain(id: string): Plain {
    const terminal = this.#parts.pty.terminals.get(id);
    if (terminal?.shell !== undefined) return { ...terminal, shell: terminal.shell };
    throw new Refusal(`There is no plain terminal ${id}. \`bestir term ls\` lists the terminals.`);
  }
}
