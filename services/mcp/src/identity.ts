import { type Client, connect } from "@bestir/client";
import { labelOf, listOf } from "@bestir/core";
import { type Handout, Refusal, type SessionDetail, Unavailable } from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";

const DEFAULT_NAME = "mcp";
/** The item that reopens a supervisor's session. Like its first, which is blank, it is no task. */
const CARRY_ON = "Carry on supervising.";

/**
 * Whom the server speaks for. Inside a session, that session. Outside, a pull session, which it
 * opens when the agent first needs one, so that an agent which only looks leaves no trace.
 */
export class Identity {
  /** As the environment has it: a session, or a person. */
  readonly #given: Client;
  readonly #isOutside: boolean;
  readonly #name: string | undefined;
  readonly #clients = new Map<string, Client>();
  /** Calls come in parallel, and must agree on one session. */
  readonly #changes = new SerialQueues();
  #session: string | null = null;

  /** With a name, the pull session outlasts the server: the next one of that name takes it up. */
  static async start(name: string | undefined): Promise<Identity> {
    const given = await connect();
    return new Identity(given, (await given.caller()) === null, name);
  }

  private constructor(given: Client, isOutside: boolean, name: string | undefined) {
    this.#given = given;
    this.#isOutside = isOutside;
    this.#name = name;
  }

  /** Among sessions of one name, its own children come first. */
  async forLooking(): Promise<Client> {
    return this.#session === null ? this.#given : this.#clientOf(this.#session);
  }

  /** A session that is open, and so will hear what comes of the act. */
  async forActing(): Promise<Client> {
    if (!this.#isOutside) return this.#given;
    return this.#changes.run("session", async () => {
      const known = await this.#find().catch(async (error: unknown) => {
        if (!(error instanceof Unavailable)) throw error;
        await this.#given.stack.autostart();
        return this.#find();
      });
      if (known?.outcome === null) return this.#takeUp(known.id);
      if (known !== null && known.parent !== null) {
        throw new Refusal(`${labelOf(known.name, known.id)} has ended. Wait for a follow-up.`);
      }
      return this.#open(known);
    });
  }

  /** A session that exists already. `target` names one to speak for from now on. */
  async forReceiving(target: string | undefined): Promise<Client> {
    if (!this.#isOutside) {
      if (target === undefined) return this.#given;
      if ((await this.#given.show(target)).id === (await this.#given.caller())) return this.#given;
      throw new Refusal("This server runs inside a session, and speaks for no other.");
    }
    return this.#changes.run("session", async () => {
      const known = target === undefined ? await this.#find() : await this.#pulled(target);
      // One that was failed for its silence has kept its news, as dead wakes.
      if (known?.outcome && known.parent === null && known.deadWakes > 0) return this.#open(known);
      if (known !== null) return this.#takeUp(known.id);
      const waiting = (await this.#given.list())
        .filter(({ agent, status }) => agent === "pull" && status === "waiting")
        .filter(({ cwd }) => cwd === process.cwd())
        .map(({ name, id }) => labelOf(name, id));
      throw new Refusal(
        waiting.length === 0
          ? "You have no session yet. Dispatch something first."
          : `You have no session yet. If you had one before a restart, give its id to \`next\` as \`session\`. Waiting in this folder: ${listOf(waiting.reverse())}.`,
      );
    });
  }

  /** Ends a supervisor's session unless news is owed to it, which then waits for its return. */
  async leave(): Promise<void> {
    try {
      if (this.#session === null) return;
      if (!hasNothingComing(await this.#given.show(this.#session))) return;
      await (await this.#clientOf(this.#session)).report("done", "Its MCP client has left.");
    } catch (error) {
      // A session that stays open loses nothing.
      if (!(error instanceof Unavailable || error instanceof Refusal)) throw error;
    } finally {
      await Promise.all([this.#given, ...this.#clients.values()].map((client) => client.close()));
    }
  }

  /** Reopens a session that has ended, or with none, opens a new one. */
  async #open(ended: SessionDetail | null): Promise<Client> {
    const { id } = await (ended === null
      ? this.#given.run({ agent: "pull", name: this.#name ?? DEFAULT_NAME, prompt: null })
      : this.#given.send(ended.id, CARRY_ON));
    const client = await this.#takeUp(id);
    const first = await client.next();
    if (isFormality(first)) await client.acknowledge(null, first.delivery);
    return client;
  }

  async #find(): Promise<SessionDetail | null> {
    if (this.#session !== null) return this.#given.show(this.#session);
    if (this.#name === undefined) return null;
    const named = (await this.#given.list()).findLast(
      ({ agent, id, name }) => agent === "pull" && [id, name].includes(this.#name ?? ""),
    );
    return named === undefined ? null : this.#given.show(named.id);
  }

  async #pulled(target: string): Promise<SessionDetail> {
    const session = await this.#given.show(target);
    if (session.agent === "pull") return session;
    const label = labelOf(session.name, session.id);
    throw new Refusal(`${label} is hosted by Bestir. \`session\` is for your own session's id.`);
  }

  #takeUp(session: string): Promise<Client> {
    this.#session = session;
    return this.#clientOf(session);
  }

  async #clientOf(session: string): Promise<Client> {
    const client = this.#clients.get(session) ?? (await connect({ session }));
    this.#clients.set(session, client);
    return client;
  }
}

/** A turn that only opens a supervisor's session, which its agent need not see. */
function isFormality(turn: Handout): turn is Handout & { delivery: number } {
  if (turn.delivery === null || turn.item === null || turn.wakes.length > 0) return false;
  return turn.text === null || turn.text.endsWith(`from the user:\n${CARRY_ON}`);
}

/** A supervisor that was given no task, and has heard all that it asked for. */
function hasNothingComing({ agent, status, items }: SessionDetail): boolean {
  const prompt = items.at(-1)?.prompt;
  return agent === "pull" && status === "working" && (prompt === null || prompt === CARRY_ON);
}

/** Below the 60 seconds after which the official client gives a call up. */
export const NEXT_WAIT_DEFAULT_MS = 50_000;

export interface Turn extends Pick<Handout, "session" | "delivery" | "text"> {
  readonly note: string;
}

/**
 * A pull session's next turn. Nothing here acknowledges it: only the model knows whether an answer
 * reached it, so a call that was cancelled, timed out or cut off has taken nothing.
 */
export async function nextTurn(client: Client, waitMs: number, signal: AbortSignal): Promise<Turn> {
  const opening = await client.next(null, 0, { signal });
  if (isFormality(opening)) await client.acknowledge(null, opening.delivery);

  const isIdle = hasNothingComing(await client.show(opening.session));
  const { session, delivery, text, ended } = await client.next(null, isIdle ? 0 : waitMs, {
    signal,
  });
  const turn = (note: string): Turn => ({ session, delivery, text, note });
  if (delivery !== null) {
    return turn(
      `Act on this once. It comes again until you pass ack: ${delivery} to next or report, so do that even if it is the last.`,
    );
  }
  if (ended) return turn("Your session has ended, and nothing is owed to it.");
  return turn(isIdle ? "You have heard everything." : "Nothing yet. Call next again to wait on.");
}
