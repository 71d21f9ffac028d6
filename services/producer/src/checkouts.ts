import type { Checkout } from "@bestir/protocol";
import { type CheckoutSensors, followCheckout } from "./sensors/checkout.ts";

/** A folder is followed for as long as it keeps being asked about. */
const FOLLOW_AFTER_LAST_ASK_MS = 10_000;
/** Shorter than the wake-router waits for an answer. */
const FIRST_READING_WAIT_MS = 2_000;

interface Followed {
  checkout: Checkout;
  /** Settles once the pull request has been read, or that has taken too long. */
  readonly read: Promise<void>;
  readonly expiry: NodeJS.Timeout;
  readonly stop: () => void;
}

/** The pull requests of folders that sessions wait on, which may have no terminal at all. */
export class Checkouts {
  readonly #followed = new Map<string, Followed>();
  readonly #sensors: CheckoutSensors;

  constructor(sensors: CheckoutSensors) {
    this.#sensors = sensors;
  }

  async read(cwd: string): Promise<Checkout> {
    const followed = this.#followed.get(cwd) ?? this.#follow(cwd);
    followed.expiry.refresh();
    await followed.read;
    return followed.checkout;
  }

  stop(): void {
    for (const { stop } of this.#followed.values()) stop();
  }

  #follow(cwd: string): Followed {
    let markRead = (): void => {};
    const read = new Promise<void>((resolve) => {
      markRead = resolve;
      setTimeout(resolve, FIRST_READING_WAIT_MS).unref();
    });
    const stop = (): void => {
      clearTimeout(followed.expiry);
      watch.stop();
      this.#followed.delete(cwd);
    };
    const expiry = setTimeout(stop, FOLLOW_AFTER_LAST_ASK_MS);
    const followed: Followed = {
      checkout: { branch: null, pr: { kind: "pending" } },
      read,
      expiry,
      stop,
    };
    const watch = followCheckout(this.#sensors, cwd, (events) => {
      for (const event of events) {
        if (event.kind === "git")
          followed.checkout = { ...followed.checkout, branch: event.git?.branch ?? null };
        if (event.kind === "pr") followed.checkout = { ...followed.checkout, pr: event.pr };
      }
      if (followed.checkout.pr.kind !== "pending") markRead();
    });
    this.#followed.set(cwd, followed);
    return followed;
  }
}
