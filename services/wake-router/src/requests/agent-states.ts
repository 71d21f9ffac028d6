import { Bucket, type Bus } from "@bestir/bus";
import { currentLaunch, type KnownAgent, type Session } from "@bestir/core";
import { bucketKey, TerminalState } from "@bestir/protocol";

/** Reads from the fold's state what the agents of running sessions are doing. */
export class AgentStates {
  readonly #bus: Bus;
  readonly #terminals: Bucket<TerminalState>;

  static async open(bus: Bus): Promise<AgentStates> {
    return new AgentStates(bus, await Bucket.open(bus, "terminals", TerminalState));
  }

  private constructor(bus: Bus, terminals: Bucket<TerminalState>) {
    this.#bus = bus;
    this.#terminals = terminals;
  }

  /** A stored state counts only while the services that would change it are at work. */
  async of(sessions: readonly Session[]): Promise<(session: Session) => KnownAgent> {
    const running = sessions.flatMap((session) => {
      const launch = currentLaunch(session);
      return launch === null ? [] : [{ host: session.host, terminal: launch.terminal }];
    });
    const hosts = [...new Set(running.map(({ host }) => host))];
    const [folding, ...observing] = await Promise.all([
      hosts.length > 0 && this.#bus.answers("fold"),
      ...hosts.map((host) => this.#bus.answers("producer", host)),
    ]);
    const watched = new Set(hosts.filter((_, index) => folding && observing[index]));

    const seen = new Map<string, KnownAgent>();
    await Promise.all(
      running.map(async ({ host, terminal }) => {
        if (watched.has(host)) seen.set(terminal, await this.#read(host, terminal));
      }),
    );
    return (session) => {
      // A launch that began during the reads is starting, whatever its agent is doing.
      const fallback = hosts.includes(session.host) && !watched.has(session.host);
      const terminal = currentLaunch(session)?.terminal ?? "";
      return seen.get(terminal) ?? (fallback ? "unknown" : { value: null });
    };
  }

  async #read(host: string, terminal: string): Promise<KnownAgent> {
    try {
      const { value } = await this.#terminals.get(bucketKey(host, terminal));
      return value?.state === "unknown" ? "unknown" : { value: value?.snapshot.agent ?? null };
    } catch {
      return "unknown";
    }
  }
}
