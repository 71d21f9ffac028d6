import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, PROBE_TIMEOUT_MS, type ProbeResult, type Progress } from "@bestir/protocol";
import { sharingReads } from "./serial.ts";

export interface Reading extends Omit<ProbeResult, "name"> {
  /** Set if what is stuck is one piece of work, which is either still `running` or keeps `failing`. */
  readonly work?: "running" | "failing";
}
type Probe = () => Reading | Promise<Reading>;

/** Whether one service is really advancing, by the probes that its parts have put in. */
export class Vitals {
  readonly #probes = new Map<string, Probe>();

  /** Replaces any probe of that name. Hands back the way to take it out. */
  add(name: string, probe: Probe): () => void {
    this.#probes.set(name, probe);
    return () => {
      if (this.#probes.get(name) === probe) this.#probes.delete(name);
    };
  }

  /** Each probe's own reading, for this process alone. */
  readEach(): Promise<(Reading & ProbeResult)[]> {
    return Promise.all([...this.#probes].map(([name, probe]) => run(name, probe)));
  }

  /** Never throws, and answers within `PROBE_TIMEOUT_MS`. Callers that overlap share one reading. */
  readonly read: () => Promise<Progress> = sharingReads(async () => {
    const probes = await this.readEach();
    const worst = (["stuck", "unknown"] as const).find((state) =>
      probes.some((probe) => probe.state === state),
    );
    return { state: worst ?? "advancing", probes };
  });
}

async function run(name: string, probe: Probe): Promise<Reading & ProbeResult> {
  const over = new AbortController();
  const late: Reading = { state: "unknown", detail: `no answer in ${PROBE_TIMEOUT_MS / 1000}s` };
  try {
    const reading = probe();
    const timeout = sleep(PROBE_TIMEOUT_MS, late, { signal: over.signal });
    return { name, ...(await Promise.race([reading, timeout])) };
  } catch (error) {
    return { name, state: "unknown", detail: messageOf(error) };
  } finally {
    over.abort();
  }
}
