// An approval passes through the terminal's mailbox as files, which outlast any restart of Bestir:
//   NAME.approval  what the agent asks, as it put it, for as long as it waits
//   NAME.decision  the runner's reply, in the agent's own form
//   NAME.taken     the same file, once the agent has it. It is made before NAME.approval goes.
// Claude Code's `hook.sh` has these names too. opencode's plugin loads this file, so it imports
// no package but Node's own.
import * as fs from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../mailbox.ts";

export function approvalFile(
  mailbox: string,
  name: string,
  stage: "approval" | "decision" | "taken" | "bell",
): string {
  return join(mailbox, `${name}.${stage}`);
}

/** The agent's side, for one that runs Bestir's JavaScript beside it. */
export class PostedApprovals<Key, Reply> {
  readonly #mailbox: string;
  readonly #apply: (key: Key, reply: Reply) => Promise<void>;
  readonly #posted = new Map<Key, { name: string; stage: "open" | "applying" | "over" }>();
  #count = 0;

  /** `apply` gives the agent a reply, and rejects if it had one already. */
  constructor(mailbox: string, apply: (key: Key, reply: Reply) => Promise<void>) {
    this.#mailbox = mailbox;
    this.#apply = apply;
  }

  /** Makes the files match what the agent waits on now, and applies any decision that has come. */
  update(open: ReadonlyMap<Key, unknown>): void {
    for (const [key, asked] of open) {
      if (this.#posted.has(key)) continue;
      const name = `ask-${++this.#count}`;
      writeWhole(approvalFile(this.#mailbox, name, "approval"), asked);
      this.#posted.set(key, { name, stage: "open" });
    }
    for (const [key, posted] of this.#posted) {
      if (posted.stage === "applying") continue;
      const file = (stage: "approval" | "decision" | "taken"): string =>
        approvalFile(this.#mailbox, posted.name, stage);
      if (!open.has(key)) {
        fs.rmSync(file("approval"), { force: true });
        this.#posted.delete(key);
      } else if (posted.stage === "open" && fs.existsSync(file("decision"))) {
        const reply = JSON.parse(fs.readFileSync(file("decision"), "utf8")) as Reply;
        posted.stage = "applying";
        void this.#apply(key, reply)
          .then(() => fs.promises.rename(file("decision"), file("taken")))
          .then(() => fs.promises.rm(file("approval"), { force: true }))
          // With no NAME.taken, the runner records that the decision did not count.
          .catch(() => {})
          .finally(() => {
            posted.stage = "over";
          });
      }
    }
  }
}
