import { Bucket } from "@bestir/bus";
import {
  abortEntry,
  checksOf,
  hasEnded,
  hasProcesses,
  refusalOf,
  type Session,
  treeOf,
} from "@bestir/core";
import { FORMAT_VERSION, HALT_KEY, Halt, Refusal, Unavailable } from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { refuseIfAttached } from "../hosts.ts";

/** The requests that end work, or hold it. */
export function endings({
  bus,
  replica,
  router,
}: Context): HandlersOf<"report" | "abort" | "halt"> {
  const { ledger } = replica;

  return {
    async report(report) {
      // What is stored is judged in the order of the log, so only a refusal needs the latest of it.
      const known = ledger.sessions.get(report.session);
      if (known === undefined || refusalOf(known, report) !== null) await replica.catchUp();
      const session = ledger.find(report.session);
      if (session?.host !== report.host) {
        throw new Refusal(`This fleet has no session ${report.session}. Check BESTIR_HOME.`);
      }
      const item = session.itemsById.get(report.item);
      await router.settle(session.id, async () => {
        if (item?.reports.some(({ id }) => id === report.id)) return;
        const refusal = refusalOf(session, report);
        if (refusal !== null) throw new Refusal(refusal);
        await replica.append(report);
        // Storing it brought in whatever another router had written before it.
        const stored = item?.reports.findLast(({ id }) => id === report.id);
        const isLate = (item?.outcome?.seq ?? Infinity) < (stored?.seq ?? 0);
        if (isLate) throw new Refusal(refusalOf(session, report) ?? "");
      });
      return {
        outcome: item?.outcome?.cause === report.id ? item.outcome.kind : null,
        checking: report.kind === "done" && item !== undefined && checksOf(item).length > 0,
      };
    },

    async abort({ id, target, cascade, force, caller }) {
      const root = await replica.resolve(target, caller);
      const targets = (): Session[] =>
        (cascade ? treeOf(root) : [root]).filter(
          (session) => !hasEnded(session) || hasProcesses(session),
        );
      if (!force) {
        const remedy = "Add --force to abort it anyway.";
        await Promise.all(targets().map((session) => refuseIfAttached(bus, session, remedy)));
      }

      // Parents go first, so that none is woken to hear that its children went with it. A child
      // that was dispatched on the way is found by the next look at the tree.
      const aborted = new Set<string>();
      for (;;) {
        const session = targets().find((candidate) => !aborted.has(candidate.id));
        if (session === undefined) return { sessions: [...aborted] };
        aborted.add(session.id);
        await router.record(session.id, () =>
          abortEntry(session, Date.now(), { id, from: caller, force }),
        );
      }
    },

    async halt({ mode, caller }) {
      if (mode !== null && caller !== null) throw new Refusal("Only a person can halt the fleet.");
      await replica.catchUp();
      const unfinished = [...ledger.sessions.values()].filter((session) => !hasEnded(session));
      if (mode !== null) {
        const control = new Bucket(bus, "control", Halt);
        const { value, revision } = await control.get(HALT_KEY);
        const next = { ...value, v: FORMAT_VERSION, mode } as const;
        if ((await control.replace(HALT_KEY, next, revision)) === null) {
          throw new Unavailable("the halt was being changed at the same moment");
        }
      }
      await router.control.catchUp();
      await Promise.all(unfinished.map(({ id }) => router.settle(id)));
      const aborted = unfinished.filter((session) => hasEnded(session) && session.abort?.halt);
      return { mode: router.halt, aborted: aborted.map(({ id }) => id) };
    },
  };
}
