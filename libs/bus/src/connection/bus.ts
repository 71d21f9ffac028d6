import {
  Answer,
  answer,
  answerToError,
  type Handlers,
  ifUnavailable,
  joinedRequestSubject,
  messageOf,
  type Operation,
  PROBE_TIMEOUT_MS,
  pingOperation,
  pingSubject,
  Refusal,
  type ReplyOf,
  type RequestOf,
  replyIn,
  replyPrefix,
  type SelfReport,
  Unavailable,
} from "@bestir/protocol";
import type { Meters, Reading } from "@bestir/runtime";
import {
  createInbox,
  type Msg,
  type NatsConnection,
  type Subscription,
} from "@nats-io/transport-node";
import { DirectStores } from "../stores/direct.ts";
import { jsonIn } from "../stores/jetstream.ts";
import { centreOnly, RelayedStores } from "../stores/relayed.ts";
import type { Stores } from "../stores/stores.ts";
import type { BusAddress } from "./address.ts";
import { dial } from "./dial.ts";
import { isSupportedServer, SERVER_VERSION_MIN } from "./server-version.ts";

const REQUEST_TIMEOUT_MS = 5_000;
const PING_TIMEOUT_MS = 2_000;

/** A request from a joined host. The server vouches for `host` and `key`, and for nothing else. */
export interface JoinedRequest {
  readonly host: string;
  readonly key: string;
  readonly operation: string;
  readonly request: unknown;
}

/**
 * One connection, which never reconnects. Whoever loses it starts over from what is stored, so no
 * write is ever replayed from a buffer, and there is one way to recover rather than two.
 */
export class Bus {
  /** For this library's other files. Nothing outside it knows NATS. */
  readonly nats: NatsConnection;
  readonly address: BusAddress;
  readonly stores: Stores;
  readonly closed: Promise<void>;
  /** By stream: how the reader that this connection has on it is doing. */
  readonly readers: Map<string, () => Promise<Reading>> = new Map();
  /** Those of the service whose connection this is. */
  meters: Meters | null = null;
  /** Fails a request that has a subscription of its own, which the client would leave hanging. */
  readonly #unanswered = new Set<(error: Error) => void>();

  static async connect(address: BusAddress, name: string): Promise<Bus> {
    const bus = new Bus(await dial(address, name), address);
    const fault = faultOf(bus);
    if (fault === null) return bus;
    await bus.close();
    throw new Refusal(`The nats-server at ${address.server} ${fault}`);
  }

  private constructor(nats: NatsConnection, address: BusAddress) {
    this.nats = nats;
    this.address = address;
    this.stores = address.joined
      ? new RelayedStores(this, address.joined.host)
      : new DirectStores(nats, { ownsBus: address.embedded, timeoutMs: REQUEST_TIMEOUT_MS });
    this.closed = nats.closed().then(() => {
      for (const fail of this.#unanswered) fail(new Error("the connection was lost"));
    });
  }

  /** False on a joined host. */
  get isDirect(): boolean {
    return this.stores instanceof DirectStores;
  }

  /** For what only the centre may do with the stores. It is refused on a joined host. */
  get direct(): DirectStores {
    if (this.stores instanceof DirectStores) return this.stores;
    throw centreOnly();
  }

  get serverVersion(): string {
    return this.nats.info?.version ?? "unknown";
  }

  get isClustered(): boolean {
    return Boolean(this.nats.info?.cluster);
  }

  get isClosed(): boolean {
    return this.nats.isClosed();
  }

  close(): Promise<void> {
    return this.nats.close();
  }

  async request<O extends Operation>(
    subject: string,
    operation: O,
    request: RequestOf<O>,
    timeoutMs: number = operation.timeoutMs ?? REQUEST_TIMEOUT_MS,
  ): Promise<ReplyOf<O>> {
    const reply = await this.#ask(subject, JSON.stringify(request), timeoutMs).catch(
      (error: unknown) => {
        throw new Unavailable(`nothing answers on ${subject} (${messageOf(error)})`);
      },
    );
    const parsed = Answer.safeParse(jsonIn(reply)).data;
    return replyIn(operation, parsed ?? { failed: `the reply on ${subject} is unreadable` });
  }

  /**
   * Answers each operation of a table. When several processes do, one of them gets a request. Hands
   * back the way to stop.
   */
  serve<Table extends Readonly<Record<string, Operation>>>(
    table: Table,
    subjectOf: (operation: string) => string,
    handlers: Handlers<Table>,
  ): () => void {
    const subscriptions = Object.keys(table).map((name) =>
      this.#subscribe(subjectOf(name), "bestir", (message) => {
        void answer(table, handlers, name, jsonIn(message)).then((result) => {
          this.#respond(message, result);
        });
      }),
    );
    return () => {
      for (const subscription of subscriptions) subscription.unsubscribe();
    };
  }

  /** Answers all that joined hosts ask. */
  serveJoined(handle: (request: JoinedRequest) => Promise<unknown>): void {
    this.#subscribe(joinedRequestSubject("*", "*", "*"), "bestir", (message) => {
      const [, host = "", key = "", operation = ""] = message.subject.split(".");
      // No server checks a reply subject, and the reply would go out under this credential.
      if (!message.reply?.startsWith(`${replyPrefix(host)}.`)) return;
      void handle({ host, key, operation, request: jsonIn(message) })
        .then((ok): Answer => ({ ok }), answerToError)
        .then((result) => this.#respond(message, result));
    });
  }

  /** From now on, says that this service is at work to whoever pings it. */
  announce(
    service: string,
    host: string,
    report: (withProgress: boolean) => Promise<SelfReport>,
  ): void {
    const anyHost = this.address.joined ? [] : [pingSubject(service)];
    for (const subject of [...anyHost, pingSubject(service, host)]) {
      this.#subscribe(subject, "bestir", (message) => {
        const request = pingOperation.request.safeParse(jsonIn(message)).data;
        void report(request?.progress ?? false).then((ok) => this.#respond(message, { ok }));
      });
    }
  }

  /** False means silent, which is not the same as dead. */
  answers(service: string, host?: string): Promise<boolean> {
    return this.#ask(pingSubject(service, host), "", PING_TIMEOUT_MS).then(
      () => true,
      () => false,
    );
  }

  /** Those of the hosts on which the service answers. Each is pinged once, however often it is named. */
  async answering(service: string, hosts: readonly string[]): Promise<Set<string>> {
    const asked = [...new Set(hosts)];
    const answers = await Promise.all(asked.map((host) => this.answers(service, host)));
    return new Set(asked.filter((_, index) => answers[index]));
  }

  /** What a service says of its build and its progress. Null means silent. */
  selfReportOf(service: string, host?: string): Promise<SelfReport | null> {
    const subject = pingSubject(service, host);
    const timeoutMs = PROBE_TIMEOUT_MS + PING_TIMEOUT_MS;
    return this.request(subject, pingOperation, { progress: true }, timeoutMs).catch(
      ifUnavailable(null),
    );
  }

  /** Tells whoever listens now. It is for requests that are repeated until they are met. */
  notify(subject: string, value: unknown): void {
    this.nats.publish(subject, JSON.stringify(value));
  }

  listen(subject: string, onValue: (value: unknown) => void): void {
    this.#subscribe(subject, undefined, (message) => onValue(jsonIn(message)));
  }

  /** A joined host can ask the wake-router only under its key, and can answer only under its own prefix. */
  #ask(subject: string, text: string, timeout: number): Promise<Msg> {
    const { joined } = this.address;
    const [kind, second, third = ""] = subject.split(".");
    if (joined) {
      const own = kind === "req" ? joinedRequestSubject(joined.host, joined.key, third) : subject;
      return this.nats.request(own, text, { timeout });
    }
    const host = kind === "host" ? second : kind === "ping" && third;
    if (!host) return this.nats.request(subject, text, { timeout });
    return new Promise((resolve, reject) => {
      this.#unanswered.add(reject);
      this.nats
        .request(subject, text, { timeout, noMux: true, reply: createInbox(replyPrefix(host)) })
        .then(resolve, reject)
        .finally(() => this.#unanswered.delete(reject));
    });
  }

  #subscribe(
    subject: string,
    queue: string | undefined,
    onMessage: (message: Msg) => void,
  ): Subscription {
    return this.nats.subscribe(subject, {
      queue,
      callback: (error, message) => {
        if (error === null) onMessage(message);
      },
    });
  }

  #respond(message: Msg, result: Answer): void {
    if (this.isClosed) return;
    const text = JSON.stringify(result);
    const fits = Buffer.byteLength(text) <= (this.nats.info?.max_payload ?? 0);
    const tooLarge = { refused: "The answer is above the server's max_payload. Raise that limit." };
    message.respond(fits ? text : JSON.stringify(tooLarge));
  }
}

function faultOf({ nats, serverVersion }: Bus): string | null {
  if (!isSupportedServer(serverVersion)) {
    return `is ${serverVersion}, which is too old. Upgrade it to ${SERVER_VERSION_MIN} or later.`;
  }
  return nats.info?.jetstream ? null : "has JetStream turned off. Start it with --jetstream.";
}
