import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

const READ = /^(\$JS\.API\.(STREAM\.(INFO|MSG\.GET)|DIRECT\.GET|CONSUMER\.CREATE)|ping|host)\./;

/**
 * A proxy between a fleet's services and its bus, which stops the world at a chosen write. That puts
 * a kill at an exact step, with no hook for tests in the product.
 */
export class Tripwire {
  /** The subjects of the reads that have gone through. */
  reads = new Set();
  /** A read on this subject is sent where nobody answers, so that it fails at once. */
  failing = null;
  failures = 0;
  /** What the server says is dropped if it matches this. */
  unheard = null;
  #trap = null;
  #frozen = false;
  #held = [];

  static async start(fleet) {
    const wire = new Tripwire();
    const server = createServer((client) =>
      wire.#join(client, connect(fleet.busAccess.port, "127.0.0.1")),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    wire.url = `nats://${fleet.busAccess.token}@127.0.0.1:${server.address().port}`;
    return wire;
  }

  /**
   * Settles when a service publishes a message whose subject matches. All traffic then
   * stands still: `before` keeps that message back too, `after` lets it through but no reply.
   */
  trip(when, subject) {
    return new Promise((resolve) => {
      this.#trap = { when, subject, resolve };
    });
  }

  /** Lets traffic flow again. What a dead peer had sent, or was to be sent, is lost. */
  release() {
    this.#frozen = false;
    for (const deliver of this.#held.splice(0)) deliver();
  }

  #join(client, server) {
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.setNoDelay(true);
      from.on("error", () => {}).on("close", () => to.destroy());
      let buffered = Buffer.alloc(0);
      from.on("data", (chunk) => {
        buffered = Buffer.concat([buffered, chunk]);
        for (let size = sizeOfFirst(buffered); size > 0; size = sizeOfFirst(buffered)) {
          this.#pass(buffered.subarray(0, size), from, to, from === client);
          buffered = buffered.subarray(size);
        }
      });
    }
  }

  #pass(operation, from, to, outbound) {
    const deliver = () => from.destroyed || to.destroyed || to.write(operation);
    const [verb, subject] = operation.toString("latin1", 0, 300).split(" ");
    if (outbound && /^H?PUB$/.test(verb) && READ.test(subject)) {
      const read = subject.replace(/(CONSUMER\.CREATE\.[^.]+).*/, "$1");
      this.reads.add(read);
      if (read === this.failing) {
        this.failures++;
        const rest = operation.subarray(verb.length + 1 + subject.length);
        return void to.write(Buffer.concat([Buffer.from(`${verb} nobody`), rest]));
      }
    }
    if (!outbound && this.unheard?.test(operation.toString("latin1"))) return;
    const trap = this.#trap;
    if (outbound && /^H?PUB$/.test(verb) && trap?.subject.test(subject)) {
      this.#trap = null;
      this.#frozen = true;
      if (trap.when === "after") {
        to.write(operation);
        // The server's next words on this connection include the acknowledgement.
        const acknowledged = (chunk) => {
          if (!/"stream":"\w+", ?"seq":/.test(chunk.toString("latin1"))) return;
          to.off("data", acknowledged);
          trap.resolve();
        };
        to.on("data", acknowledged);
        return;
      }
      trap.resolve();
    }
    if (this.#frozen) this.#held.push(deliver);
    else deliver();
  }
}

/** The length of the first whole NATS operation in the buffer, or 0. */
function sizeOfFirst(buffer) {
  const end = buffer.indexOf("\r\n");
  if (end === -1) return 0;
  const words = buffer.toString("latin1", 0, end).trim().split(" ");
  const size = end + 2 + (/^H?(PUB|MSG)$/.test(words[0]) ? Number(words.at(-1)) + 2 : 0);
  return size <= buffer.length ? size : 0;
}
