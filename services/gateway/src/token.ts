import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { type GatewayAccess, type Home, writeGatewayAccess } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";

const TOKEN_SIZE_BYTES = 32;

export function newToken(): string {
  return randomBytes(TOKEN_SIZE_BYTES).toString("hex");
}

/** The token that the gateway asks for, and the connections that may have got in with it. */
export class Token {
  readonly #home: Home;
  readonly #isFromSettings: boolean;
  readonly #connections = new Set<Socket>();
  readonly #rotations = new SerialQueues();
  #access: GatewayAccess;

  constructor(home: Home, access: GatewayAccess, isFromSettings: boolean) {
    this.#home = home;
    this.#access = access;
    this.#isFromSettings = isFromSettings;
  }

  get value(): string {
    return this.#access.token;
  }

  watch(connection: Socket): void {
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
  }

  /** Stores a new token, and cuts every connection but the one that asked, streams and terminals too. */
  async rotate(asking: Socket): Promise<void> {
    if (this.#isFromSettings) {
      throw new Refusal(
        "The token comes from gateway_token in the settings, or BESTIR_GATEWAY_TOKEN. Change it there, and restart the gateway.",
      );
    }
    await this.#rotations.run("", async () => {
      const access = { ...this.#access, token: newToken() };
      await writeGatewayAccess(this.#home, access);
      this.#access = access;
      for (const connection of this.#connections) if (connection !== asking) connection.destroy();
    });
  }
}
