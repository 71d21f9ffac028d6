import { restartCanMend } from "@bestir/core";
import { COMMIT, VERSION } from "@bestir/machine";
import type { Progress } from "@bestir/protocol";
import { sharingReads } from "../serial.ts";
import { Vitals } from "../vitals.ts";
import { Meters, type Sample } from "./meters.ts";

const STATES: readonly Progress["state"][] = ["advancing", "stuck", "unknown"];

export interface Instruments {
  /** `read()` says whether the service is really advancing. */
  readonly vitals: Vitals;
  readonly meters: Meters;
}

interface MonitorPage {
  readonly status: 200 | 503;
  readonly type: string;
  readonly body: string;
}

/**
 * The `/healthz` and `/metrics` of the services in one process. They ask for no token, so they hold
 * states and counts only: no name, path or text.
 */
export class Monitor {
  readonly #services = new Map<string, Instruments>();

  instrumentsFor(service: string): Instruments {
    const instruments = { vitals: new Vitals(), meters: new Meters() };
    this.#services.set(service, instruments);
    return instruments;
  }

  /** Why a service is stuck in a way that a restart can mend. Null if none is. */
  async stuck(): Promise<string | null> {
    for (const [name, { vitals }] of this.#services) {
      const probe = (await vitals.readEach()).find(
        ({ state, work }) => state === "stuck" && restartCanMend(name, work),
      );
      if (probe !== undefined) return `${name}, ${probe.name}: ${probe.detail}`;
    }
    return null;
  }

  /** What cannot be seen to advance is not healthy. */
  async healthz(): Promise<MonitorPage> {
    const services = await Promise.all(
      [...this.#services].map(async ([name, { vitals }]) => {
        const { state, probes } = await vitals.read();
        return { name, state, probes: Object.fromEntries(probes.map((p) => [p.name, p.state])) };
      }),
    );
    const healthy = services.length > 0 && services.every(({ state }) => state === "advancing");
    const body = `${JSON.stringify({ healthy, services })}\n`;
    return { status: healthy ? 200 : 503, type: "application/json", body };
  }

  /** Scrapes that overlap share one reading. */
  readonly metrics: () => Promise<MonitorPage> = sharingReads(async () => {
    const { exposition } = await import("./exposition.ts");
    const read = [...this.#services].map(async ([name, instruments]) => {
      return [name, await samplesOf(instruments)] as const;
    });
    return { status: 200, ...(await exposition(new Map(await Promise.all(read)))) };
  });
}

async function samplesOf({ vitals, meters }: Instruments): Promise<Sample[]> {
  const [progress, own] = await Promise.all([vitals.read(), meters.samples()]);
  return [
    ["build_info", { version: VERSION, commit: COMMIT ?? "" }, 1],
    ["healthy", {}, Number(progress.state === "advancing")],
    ...progress.probes.flatMap(({ name: probe, state: now }) =>
      STATES.map((state): Sample => ["probe", { probe, state }, Number(state === now)]),
    ),
    ...own,
  ];
}
