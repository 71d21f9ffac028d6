import { createHash } from "node:crypto";

/** The processes that talk to the bus, each over a link of its own. Two runners contend for claims. */
export const CLIENTS = [
  "wake-router",
  "runner-1",
  "runner-2",
  "producer",
  "fold",
  "gateway",
] as const;
export type BusClient = (typeof CLIENTS)[number];
export type Part = BusClient | "nats" | "pty-host";

const RUNNERS = ["runner-1", "runner-2"] as const;
/** Those on a wake's path are named twice, to be hit twice as often. */
const LINKS = [...CLIENTS, "wake-router", ...RUNNERS] as const;
const PARTS = [...LINKS, "nats", "nats", "pty-host", "pty-host"] as const;

/** Each write on the way from a report to its receipt or its landing, by its subject and those who make it. */
export const WRITES = {
  dispatch: { subject: /^item\..*\.dispatch$/, by: ["wake-router"] },
  report: { subject: /^item\..*\.report-/, by: ["wake-router"] },
  outcome: { subject: /^item\..*\.outcome$/, by: ["wake-router"] },
  wake: { subject: /^wake\./, by: ["wake-router"] },
  claim: { subject: /^\$KV\.claims\./, by: RUNNERS },
  attempt: { subject: /^item\..*\.attempt-/, by: RUNNERS },
  receipt: { subject: /^item\..*\.receipt-/, by: RUNNERS },
  candidate: { subject: /^item\..*\.candidate-/, by: RUNNERS },
  landed: { subject: /^item\..*\.landed-/, by: RUNNERS },
} as const;
type Write = keyof typeof WRITES;

export type Fault =
  | { do: "kill" | "pause"; part: Part }
  /** `which` is a fraction, since the agents that there are depend on the moment. */
  | { do: "kill-agent" | "pause-agent"; which: number }
  /** A cut link drops its connections and takes no new one. A stalled one delivers all, late. */
  | { do: "cut" | "stall"; link: BusClient }
  /** The write is torn in two, or reaches the bus and is never acknowledged. */
  | { do: "mid-write"; write: Write; torn: boolean; victim: "writer" | "nats" };

export type PlannedFault = Fault & { readonly afterMs: number; readonly forMs: number };

const KINDS = ["kill", "pause", "kill-agent", "pause-agent", "cut", "stall", "mid-write"] as const;
const GAP_MAX_MS = 3_000;
/** Longer than a run's lease and its patience, so that some pauses outlast both. */
const LENGTH_MAX_MS = 2_500;

/** The endless series of faults of one seed. Each kind comes once before any comes again. */
export function* planFaults(seed: number): Generator<PlannedFault, never> {
  let draws = 0;
  const random = (): number =>
    createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const pick = <T>(from: readonly T[]): T => from[Math.floor(random() * from.length)] as T;
  const faultOf = (kind: (typeof KINDS)[number]): Fault => {
    switch (kind) {
      case "kill":
      case "pause":
        return { do: kind, part: pick(PARTS) };
      case "kill-agent":
      case "pause-agent":
        return { do: kind, which: random() };
      case "cut":
      case "stall":
        return { do: kind, link: pick(LINKS) };
      case "mid-write": {
        const write = pick(Object.keys(WRITES) as Write[]);
        const victim = pick(["writer", "writer", "nats"] as const);
        return { do: kind, write, torn: random() < 0.5, victim };
      }
    }
  };
  for (;;) {
    const deck = KINDS.map((kind) => ({ kind, place: random() })).sort((a, b) => a.place - b.place);
    for (const { kind } of deck) {
      // Most faults are short, so that the fleet has work in flight for the next one to hit.
      const forMs = Math.round(random() ** 3 * LENGTH_MAX_MS);
      yield { ...faultOf(kind), afterMs: Math.round(random() * GAP_MAX_MS), forMs };
    }
  }
}
