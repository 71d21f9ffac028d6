import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

const LOOPBACK = "127.0.0.1";
/** The line that opens a message to the bus, up to the end of its subject. */
const PUBLISH = /^H?PUB (\S+) /gm;
/** Time for the kill that follows a trap, which may find its victim in another fault's grip. */
const SPRUNG_SILENCE_MS = 1_000;

export interface Trap {
  readonly subject: RegExp;
  /** Whether the bus gets only the start of the message. It gets all of it otherwise. */
  readonly torn: boolean;
  readonly onSprung: () => void;
}

/** A proxy on loopback between one service and the run's own bus, which can be made to fail. */
export class Link {
  /** Springs at the next write that it matches. That connection is silent from then on, and soon ends. */
  trap: Trap | null = null;
  readonly #sockets = new Set<Socket>();
  readonly #server: Server;
  #state: "open" | "cut" | "stalled" = "open";

  /** `busPort` is asked at each connection, since a restarted server may have another. */
  static async open(busPort: () => number): Promise<Link> {
    const link = new Link(busPort);
    await once(link.#server.listen(0, LOOPBACK), "listening");
    return link;
  }

  private constructor(busPort: () => number) {
    this.#server = createServer((client) => {
      if (this.#state === "cut") client.destroy();
      else this.#join(client, connect(busPort(), LOOPBACK));
    });
  }

  get address(): string {
    return `${LOOPBACK}:${(this.#server.address() as AddressInfo).port}`;
  }

  cut(): void {
    this.#state = "cut";
    for (const socket of this.#sockets) socket.destroy();
  }

  stall(): void {
    this.#state = "stalled";
    for (const socket of this.#sockets) socket.pause();
  }

  mend(): void {
    this.#state = "open";
    for (const socket of this.#sockets) socket.resume();
  }

  close(): void {
    this.cut();
    this.#server.close();
  }

  #join(client: Socket, bus: Socket): void {
    let isSprung = false;
    bus.on("data", (chunk) => isSprung || client.write(chunk));
    client.on("data", (chunk) => {
      if (isSprung) return;
      const { trap } = this;
      const writes = trap === null ? [] : [...chunk.toString("latin1").matchAll(PUBLISH)];
      const write = writes.find(([, subject = ""]) => trap?.subject.test(subject));
      if (trap === null || write === undefined) return void bus.write(chunk);
      isSprung = true;
      this.trap = null;
      const end = trap.torn ? chunk.indexOf("{", write.index) + 1 : chunk.length;
      bus.write(chunk.subarray(0, end), trap.onSprung);
      setTimeout(() => client.destroy(), SPRUNG_SILENCE_MS).unref();
    });
    for (const [socket, peer] of [
      [client, bus],
      [bus, client],
    ] as const) {
      this.#sockets.add(socket);
      if (this.#state === "stalled") socket.pause();
      socket.setNoDelay(true);
      // An error is followed by "close".
      socket.on("error", () => {});
      socket.on("close", () => {
        this.#sockets.delete(socket);
        peer.destroySoon();
      });
    }
  }
}
