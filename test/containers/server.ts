import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { GenericContainer, getContainerRuntimeClient, Wait } from "testcontainers";
import { NATS_IMAGE } from "./images.mjs";

/** A server in a container, which can be killed and brought back at the same address. */
export class NatsContainer {
  token = randomUUID();
  port = 0;
  #container = null;
  #door = null;
  #killed = false;

  static async start() {
    const server = new NatsContainer();
    await server.#start();
    return server;
  }

  get url() {
    return `nats://${this.token}@127.0.0.1:${this.port}`;
  }

  async #start() {
    const content = `authorization { token: "${this.token}", timeout: 10 }
jetstream { sync_interval: always }
`;
    this.#container = await new GenericContainer(NATS_IMAGE)
      .withCopyContentToContainer([{ content, target: "/etc/bestir.conf" }])
      .withCommand(["--config", "/etc/bestir.conf"])
      .withExposedPorts(4222)
      .withWaitStrategy(Wait.forLogMessage("Server is ready"))
      .start();
    // The engine publishes another port at each start, so clients come through one that stays.
    this.#door = createServer({ noDelay: true }, (client) => this.#forward(client));
    await once(this.#door.listen(0, "127.0.0.1"), "listening");
    this.port = this.#door.address().port;
  }

  #forward(client) {
    if (this.#killed) return void client.destroy();
    const [host, port] = [this.#container.getHost(), this.#container.getMappedPort(4222)];
    const server = connect({ host, port, noDelay: true });
    client.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => client.destroy()).pipe(client);
  }

  async kill() {
    const { container } = await getContainerRuntimeClient();
    const running = container.getById(this.#container.getId());
    this.#killed = true;
    await running.kill();
    await running.wait();
  }

  async revive() {
    if (!this.#killed) return;
    await this.#container.restart();
    this.#killed = false;
  }

  async remove() {
    this.#door.close();
    await this.#container.stop();
  }
}
