import { troublesOf } from "@bestir/core";
import type { HostView } from "@bestir/protocol";
import { signal } from "@preact/signals";
import type { Api } from "./api.ts";

/** Which services and hosts are down. One that dies writes nothing, so no event tells of it. */
export class Health {
  readonly troubles = signal<readonly string[]>([]);
  /** Null until they have been read. */
  readonly hosts = signal<readonly HostView[] | null>(null);
  readonly #api: Api;
  #busy = false;
  #lastSeen: readonly string[] = [];

  constructor(api: Api) {
    this.#api = api;
  }

  /** A failed read leaves what was known. If the whole fleet is silent, the page says that instead. */
  async refresh(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    const [status, hosts] = await Promise.allSettled([this.#api.status(), this.#api.hosts()]);
    if (hosts.status === "fulfilled") this.hosts.value = hosts.value;
    if (status.status === "fulfilled") {
      const seen = troublesOf(status.value, this.hosts.peek() ?? []);
      // It takes two looks in a row, so that a restart or one slow answer raises no banner.
      const troubles = this.#lastSeen.length > 0 ? seen : [];
      this.#lastSeen = seen;
      if (troubles.join() !== this.troubles.peek().join()) this.troubles.value = troubles;
    }
    this.#busy = false;
  }
}
