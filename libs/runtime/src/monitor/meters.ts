/** Each has the prefix `bestir_` and the label `service`. A name that ends in `_total` is a counter. */
export const METRICS = {
  build_info: { help: "Always 1", labels: ["version", "commit"] },
  healthy: { help: "1 if every probe of the service is advancing", labels: [] },
  probe: { help: "1 for the state that the probe is in", labels: ["probe", "state"] },
  bus_connections_total: { help: "Connections made to the bus", labels: [] },
  messages_read_total: {
    help: "Messages read from a stream, replays included",
    labels: ["stream"],
  },
  messages_written_total: { help: "Messages stored in a stream", labels: ["stream"] },
  ptys: { help: "Terminals whose process is running", labels: [] },
  sessions: { help: "Sessions that have not been pruned", labels: ["status"] },
  wakes: { help: "Wakes that have not been pruned", labels: ["state"] },
  oldest_queued_wake_seconds: { help: "The age of the oldest wake that is queued", labels: [] },
  inbox_entries: { help: "What sessions need a person for", labels: ["kind"] },
  messages_set_aside: { help: "Stored messages that could not be used", labels: [] },
  http_requests_total: { help: "Requests answered", labels: ["route", "status"] },
  alerts_total: { help: "Tries to send an alert", labels: ["channel", "result"] },
} as const satisfies Record<string, { help: string; labels: readonly string[] }>;

type MetricName = keyof typeof METRICS;
type CounterName = Extract<MetricName, `${string}_total`>;
type LabelsOf<Name extends MetricName> = Record<(typeof METRICS)[Name]["labels"][number], string>;

export type Sample = {
  [Name in MetricName]: readonly [name: Name, labels: LabelsOf<Name>, value: number];
}[MetricName];

type Gauges = () => readonly Sample[] | Promise<readonly Sample[]>;

/** One service's numbers. It only adds, so a service that nobody scrapes loads no library for it. */
export class Meters {
  readonly #counts = new Map<string, [CounterName, Record<string, string>, number]>();
  readonly #gauges = new Set<Gauges>();

  /** The values of labels must come from a small set, never from outside. */
  count<Name extends CounterName>(name: Name, labels: LabelsOf<Name>): void {
    const key = [name, ...Object.values(labels)].join(" ");
    const counted = this.#counts.get(key);
    if (counted === undefined) this.#counts.set(key, [name, labels, 1]);
    else counted[2]++;
  }

  /** `read` is called at each scrape. Hands back the way to take it out. */
  add(read: Gauges): () => void {
    this.#gauges.add(read);
    return () => this.#gauges.delete(read);
  }

  /** Gauges that cannot be read are left out. They are unknown, not zero. */
  async samples(): Promise<Sample[]> {
    const read = await Promise.allSettled([...this.#gauges].map(async (gauges) => gauges()));
    const gauges = read.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    return [...(this.#counts.values() as Iterable<Sample>), ...gauges];
  }
}
