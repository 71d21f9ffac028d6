import { newId } from "@bestir/machine";
import {
  type HostDeskOperations,
  HostName,
  type HostView,
  Refusal,
  type ReplyOf,
} from "@bestir/protocol";
import type { Desk } from "./desk.ts";
import type { ClientParts } from "./parts.ts";

/** What is left out stays as it is. */
export interface HostTerms {
  readonly labels?: string[] | undefined;
  /** The other hosts on which it and its sessions may act, or `all`. */
  readonly allow?: string[] | undefined;
  /** A draining host takes no new sessions, except the children of its own. */
  readonly draining?: boolean | undefined;
}

/** The fleet's hosts, as the wake-router knows them. Who may connect is the server's business. */
export class Hosts {
  readonly #parts: ClientParts;
  readonly #desk: Desk;

  constructor(parts: ClientParts) {
    this.#parts = parts;
    this.#desk = parts.desk;
  }

  list(): Promise<HostView[]> {
    return this.#desk.ask("host-list", {});
  }

  /**
   * Keeps the name for whoever comes with this key. The server has yet to be told of the key.
   * @internal
   */
  async add(name: string, key: string, terms: HostTerms = {}): Promise<HostView> {
    const request = { ...terms, caller: await this.#parts.caller(), name, key };
    return this.#desk.ask("host-add", request);
  }

  async set(name: string, terms: HostTerms): Promise<HostView> {
    return this.#desk.ask("host-set", { ...terms, caller: await this.#parts.caller(), name });
  }

  /**
   * From now on, all that the host asks is refused. With `force`, its unfinished sessions are aborted.
   * @internal
   */
  async remove(
    name: string,
    { force = false }: { force?: boolean } = {},
  ): Promise<ReplyOf<HostDeskOperations["host-remove"]>> {
    const request = { caller: await this.#parts.caller(), id: newId(), name, force };
    return this.#desk.ask("host-remove", request);
  }
}

/** A name that no host can have would make a bad subject. `act` completes "Leave --host out to ... here". */
export function refuseBadHostName(host: string, act: string): void {
  if (HostName.safeParse(host).success) return;
  throw new Refusal(`There is no host ${JSON.stringify(host)}. Leave --host out to ${act} here.`);
}
