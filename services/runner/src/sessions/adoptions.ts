import { adapterFor } from "@bestir/agents";
import { type Bus, TerminalStore } from "@bestir/bus";
import { handoverOf, type Session } from "@bestir/core";
import {
  endProcessTree,
  identify,
  type PtyClient,
  TERMINAL_VARIABLE,
  variablesOf,
  withoutNestingMarkers,
} from "@bestir/machine";
import { bucketKey, Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { launchSettings } from "../environment.ts";

/** Takes conversations over from the processes in which people began them. */
export class Adoptions {
  readonly #context: ServiceContext;
  readonly #pty: PtyClient;
  readonly #store: TerminalStore;

  static async open(context: ServiceContext, bus: Bus, pty: PtyClient): Promise<Adoptions> {
    return new Adoptions(context, pty, new TerminalStore(bus));
  }

  private constructor(context: ServiceContext, pty: PtyClient, store: TerminalStore) {
    this.#context = context;
    this.#pty = pty;
    this.#store = store;
  }

  /** Whether no hand-started process stands in the way of a launch. If one does, it moves that on. */
  async makeWayFor(session: Session): Promise<boolean> {
    const { adopts, conversation, agent } = session.spec;
    if (conversation !== undefined && session.launch === null) {
      // It may have been opened again while the session was in line.
      const settings = await launchSettings(this.#context, session);
      if (settings instanceof Refusal) return true;
      return !(await adapterFor(agent).conversations?.holderOf?.(settings.env, conversation));
    }
    const terminal = adopts && this.#pty.terminals.get(adopts.terminal);
    if (adopts === undefined || terminal === undefined || session.launch !== null) return true;
    const { value: state } = await this.#store.read(bucketKey(session.host, terminal.id));
    const handover = handoverOf(adopts.conversation, state, terminal.viewers);
    if (handover.do === "end") await this.#end(session, terminal.id, handover.pid);
    return handover.do === "launch";
  }

  /** The shell and its other jobs stay. The session goes on with the keys that the agent had. */
  async #end(session: Session, terminal: string, pid: number): Promise<void> {
    const { log } = this.#context;
    const agent = await identify(pid);
    const variables = await variablesOf(pid);
    // The pid comes from a stored state, and may since have been given to another process.
    if (agent === null || variables?.includes(`${TERMINAL_VARIABLE}=${terminal}`) === false) return;
    const pairs = variables?.map((assignment) => assignment.split(/=(.*)/s, 2));
    await launchSettings(
      this.#context,
      session,
      pairs && withoutNestingMarkers(Object.fromEntries(pairs)),
    );
    log.info({ session: session.id, terminal }, "taking over a hand-started agent");
    await endProcessTree(null, agent, false);
  }
}
