import type { BusAddress, Reading } from "@bestir/host";
import {
  Answer,
  answer,
  type Handlers,
  messageOf,
  type Operation,
  PROBE_TIMEOUT_MS,
  pingOperation,
  pingSubject,
  Refusal,
  type ReplyOf,
  type RequestOf,
  replyIn,
  type SelfReport,
  Unavailable,
} from "@bestir/protocol";
import {
  AuthorizationError,
  connect,
  type Msg,
  type NatsConnection,
} from "@nats-io/transport-node";
import { isSupportedServer, SERVER_VERSION_MIN } from "./server-version.ts";

const CONNECT_TIMEOUT_MS = 3_000;
export const REQUEST_TIMEOUT_MS = 5_000;
const PING_TIMEOUT_MS = 2_000;
/** With the two pings that may go unanswered, how soon a frozen server is given up. */
const SERVER_PING_INTERVAL_MS = 10_000;

/**
 * One connection, which never reconnects. Whoever loses it starts over from what is stored, so no
 * write is ever replayed from a buffer, and there is one way to recover rather than two.
 */
export class Bus {
  /** For this library's other files. Nothing outside it knows NATS. */
  readonly nats: NatsConnection;
  readonly address: BusAddress;
  readonly closed: Promise<void>;
  /** By stream: how the reader that this connection has on it is doing. */
  readonly readers: Map<string, () => Promise<Reading>> = new Map();

  static async connect(address: BusAddress, name: string): Promise<Bus> {
    const nats = await connect({
      servers: address.server,
      ...address.credentials,
      ...(address.tls && { tls: {} }),
      name,
      reconnect: false,
      timeout: CONNECT_TIMEOUT_MS,
      pingInterval: SERVER_PING_INTERVAL_MS,
    }).catch((error: unknown) => {
      // Whatever refuses the embedded credential is some other server on a port that was ours.
      if (error instanceof AuthorizationError && !address.embedded) {
        throw new Refusal(
          `${address.server} refused the credential. Put the right one in BESTIR_NATS_URL, as nats://TOKEN@host:port.`,
        );
      }
      throw new Unavailable(`no bus answers at ${address.server} (${messageOf(error)})`);
    });
    const bus = new Bus(nats, address);
    const fault = faultOf(bus);
    if (fault === null) return bus;
    await bus.close();
    throw new Refusal(`The nats-server at ${address.server} ${fault}`);
  }

  private constructor(nats: NatsConnection, address: BusAddress) {
    this.nats = nats;
    this.address = address;
    this.closed = nats.closed().then(() => {});
  }

  get serverVersion(): string {
    return this.nats.info?.version ?? "unknown";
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
    timeoutMs: number = REQUEST_TIMEOUT_MS,
  ): Promise<ReplyOf<O>> {
    const reply = await this.nats
      .request(subject, JSON.stringify(request), { timeout: timeoutMs })
      .catch((error: unknown) => {
        throw new Unavailable(`nothing answers on ${subject} (${messageOf(error)})`);
      });
    return replyIn(operation, Answer.parse(reply.json()));
  }

  /** Answers each operation of a table. When several processes do, one of them gets a request. */
  serve<Table extends Readonly<Record<string, Operation>>>(
    table: Table,
    subjectOf: (operation: string) => string,
    handlers: Handlers<Table>,
  ): void {
    for (const name of Object.keys(table)) {
      this.#subscribe(subjectOf(name), "bestir", (message) => {
        void answer(table, handlers, name, jsonIn(message)).then((result) => {
          this.#respond(message, result);
        });
      });
    }
  }

  /** From now on, says that this service is at work to whoever pings it. */
  announce(
    service: string,
    host: string,
    report: (withProgress: boolean) => Promise<SelfReport>,
  ): void {
    for (const subject of [pingSubject(service), pingSubject(service, host)]) {
      this.#subscribe(subject, "bestir", (message) => {
        const request = pingOperation.request.safeParse(jsonIn(message)).data;
        void report(request?.progress ?? false).then((ok) => this.#respond(message, { ok }));
      });
    }
  }

  /** False means silent, which is not the same as dead. */
  answers(service: string, host?: string): Promise<boolean> {
    return this.nats.request(pingSubject(service, host), "", { timeout: PING_TIMEOUT_MS }).then(
      () => true,
      () => false,
    );
  }

  /** What a service says of its build and its progress. Null means silent. */
  selfReportOf(service: string, host?: string): Promise<SelfReport | null> {
    const subject = pingSubject(service, host);
    const timeoutMs = PROBE_TIMEOUT_MS + PING_TIMEOUT_MS;
    return this.request(subject, pingOperation, { progress: true }, timeoutMs).catch(
      (error: unknown) => (error instanceof Unavailable ? null : Promise.reject(error)),
    );
  }

  /** Tells whoever listens now. It is for requests that are repeated until they are met. */
  notify(subject: string, value: unknown): void {
    this.nats.publish(subject, JSON.stringify(value));
  }

  listen(subject: string, onValue: (value: unknown) => void): void {
    this.#subscribe(subject, undefined, (message) => onValue(jsonIn(message)));
  }

  #subscribe(subject: string, queue: string | undefined, onMessage: (message: Msg) => void): void {
    this.nats.subscribe(subject, {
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

/** Undefined for what is not JSON, which no schema accepts. */
export function jsonIn(message: { json<T>(): T }): unknown {
  try {
    return message.json();
  } catch {
    return undefined;
  }
}
