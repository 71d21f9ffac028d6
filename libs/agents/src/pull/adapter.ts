import { Refusal } from "@bestir/protocol";
import type { Adapter } from "../adapter.ts";

/** An agent that Bestir does not host. It fetches its turns with `bestir next`. */
export const pull: Adapter = {
  kind: "pull",
  conversations: null,
  async check({ args }) {
    if (args.length > 0) throw new Refusal("A pull session takes no arguments. Leave them out.");
  },
  prepare: () => Promise.reject(new Error("A pull session is never launched.")),
};
