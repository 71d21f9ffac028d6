import { type Fence, Refusal } from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";

/** Keeps a claim's past owners from acting on its terminals. */
export class Fences {
  /** In memory is enough: a claim's owner ends with its connection, and so with this process. */
  readonly #epochs = new Map<string, number>();
  /** By claim. pty-host's own work on a claim's terminals, which has no epoch, takes a turn here too. */
  readonly turns: SerialQueues = new SerialQueues();

  /** Takes note of an epoch that an earlier pty-host had seen. */
  recall({ id, epoch }: Fence): void {
    this.#epochs.set(id, Math.max(epoch, this.#epochs.get(id) ?? 0));
  }

  /**
   * Runs `work` unless a higher epoch has been seen. Work for one claim runs in turn, so by the
   * time a new owner has its reply, all that the old one set in motion has happened.
   */
  pass<T>(fence: Fence, work: () => Promise<T>): Promise<T> {
    return this.turns.run(fence.id, async () => {
      const seen = this.#epochs.get(fence.id) ?? 0;
      if (fence.epoch < seen) {
        throw new Refusal(`Epoch ${fence.epoch} of ${fence.id} is stale: ${seen} has taken over.`);
      }
      this.#epochs.set(fence.id, fence.epoch);
      return work();
    });
  }

  /** Settles once all the work that is under way has finished. */
  async drain(): Promise<void> {
    await Promise.all([...this.#epochs.keys()].map((id) => this.turns.run(id, async () => {})));
  }
}
