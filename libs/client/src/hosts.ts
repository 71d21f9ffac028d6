import {
  HostName,
  type HostView,
  Refusal,
  type RouterReply,
  type RouterRequest,
} from "@bestir/protocol";
import type { Connection } from "./connection.ts";
import type { DeclaredMethods } from "./methods.ts";

/** What is left out stays as it is. */
export type HostTerms = Readonly<Omit<RouterRequest<"host-set">, "caller" | "name">>;

export interface Hosts extends DeclaredMethods<"hosts."> {}

/** The fleet's hosts, as the wake-router knows them. Who may connect is the server's business. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `addDeclaredMethods` supplies what the interface adds.
export class Hosts {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * Keeps the name for whoever comes with this key. The server has yet to be told of the key.
   * @internal
   */
  add(name: string, key: string, terms: HostTerms = {}): Promise<HostView> {
    return this.#connection.call("host-add", { ...terms, name, key });
  }

  /**
   * From now on, all that the host asks is refused. With `force`, its unfinished sessions are aborted.
   * @internal
   */
  remove(
    name: string,
    { force = false }: { force?: boolean } = {},
  ): Promise<RouterReply<"host-remove">> {
    return this.#connection.call("host-remove", { name, force });
  }
}

/** A name that no host can have would make a bad subject. `act` completes "Leave --host out to ... here". */
export function refuseBadHostName(host: string, act: string): void {
  if (HostName.safeParse(host).success) return;
  throw new Refusal(`There is no host ${JSON.stringify(host)}. Leave --host out to ${act} here.`);
}
