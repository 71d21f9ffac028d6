import { setMaxListeners } from "node:events";
import { Client } from "@bestir/client";
import type { Home } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { pause, whenAborted } from "@bestir/runtime";
import { Checker, type Counts, type Writer } from "./checker.ts";
import { type LandingCounts, NO_LANDINGS } from "./history.ts";
import { Landings } from "./landings.ts";
import { planFaults } from "./plan.ts";
import type { Rig } from "./rig.ts";
import { Saboteur } from "./saboteur.ts";
import { Workload } from "./workload.ts";

const LOOK_INTERVAL_MS = 20;
/** At one look in so many, the services are looked at as well as the transcripts. */
const LOOKS_PER_ROLL_CALL = 10;
/** After this long with no news for any agent, or none of the plan, faults hold off, so that they are not the cause. */
const LULL_MS = 10_000;
/** After this long the fleet has stalled. With the lull, it outlasts a service's longest backoff. */
const STALL_MS = 45_000;

export interface TrialOptions {
  readonly seed: number;
  readonly durationMs: number;
  /** A PATH with git on it, or null to run no plans. */
  readonly gitPath: string | null;
  readonly interrupt: AbortSignal;
  /** Told of each fault as it strikes. */
  readonly note: (line: string) => void;
}

export interface Verdict extends Counts, LandingCounts {
  readonly faults: number;
  /** Trees that were given work again after they had been archived. */
  readonly reopened: number;
  /** All that went wrong, in words. Empty for a run that passed. */
  readonly findings: readonly string[];
}

/** Works a rig under faults until the time is up or something is found, and then lets it settle. */
export async function trial(home: Home, rig: Rig, options: TrialOptions): Promise<Verdict> {
  const { seed, durationMs, gitPath, interrupt, note } = options;
  const over = new AbortController();
  const abandoned = new AbortController();
  setMaxListeners(0, over.signal, abandoned.signal);
  const client = new Client({ env: { BESTIR_HOME: home.root } });
  const checker = new Checker(home.sessions);
  const landings = gitPath === null ? null : new Landings(client, gitPath);
  const checkers = landings === null ? [checker] : [checker, landings.authors];
  const agents = (): Writer[] => checkers.flatMap((one) => one.agents());
  const saboteur = new Saboteur(rig, agents, note, over.signal);
  const ends = { over: over.signal, abandoned: abandoned.signal };
  const workload = new Workload(client, checker, landings, ends);

  /** The faults and their clock start once the stack has launched an agent. */
  let endsAt = Infinity;
  const troubles = new Set<string>();
  const end = (): void => {
    over.abort();
    abandoned.abort();
  };
  const fail = (error: unknown): void => {
    if (!abandoned.signal.aborted) troubles.add(messageOf(error));
    end();
  };

  const watch = async (): Promise<void> => {
    for (let looks = 0; !abandoned.signal.aborted; looks++) {
      for (const one of checkers) one.look();
      if (endsAt === Infinity && checker.agents().length > 0) {
        endsAt = performance.now() + durationMs;
      }
      const casualty = looks % LOOKS_PER_ROLL_CALL === 0 ? await rig.replaceCasualty() : null;
      if (casualty !== null) troubles.add(casualty);
      const isFound = workload.findings.length + troubles.size > 0;
      if (isFound || performance.now() > endsAt) over.abort();
      if (workload.quietMs > STALL_MS)
        fail(`The agents or the plan got nowhere for ${STALL_MS / 1000} s.`);
      await pause(LOOK_INTERVAL_MS, abandoned.signal);
    }
  };
  const sabotage = async (): Promise<void> => {
    const underWay = new Set<Promise<unknown>>();
    while (endsAt === Infinity && !over.signal.aborted) await pause(LOOK_INTERVAL_MS, over.signal);
    for (const fault of planFaults(seed)) {
      await pause(fault.afterMs, over.signal);
      while (workload.quietMs > LULL_MS && !over.signal.aborted)
        await pause(LULL_MS / 10, over.signal);
      if (over.signal.aborted) break;
      const undone = saboteur.inflict(fault).catch(fail);
      underWay.add(undone);
      void undone.then(() => underWay.delete(undone));
    }
    await Promise.all(underWay);
  };

  void workload.run().then(end, fail);
  void whenAborted(interrupt).then(end);
  await Promise.all([watch().catch(fail), sabotage()]);
  await landings?.close();
  await client.close();

  checker.close();
  const sum = (kind: keyof Counts): number =>
    checkers.reduce((total, { counts }) => total + counts[kind], 0);
  return {
    ...checker.counts,
    duplicated: sum("duplicated"),
    doubleRevivals: sum("doubleRevivals"),
    ...(landings?.history.counts ?? NO_LANDINGS),
    faults: saboteur.faults,
    reopened: workload.reopened,
    findings: [...workload.findings, ...troubles],
  };
}
