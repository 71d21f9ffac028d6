import type { Bus, Replica } from "@bestir/bus";
import {
  currentLaunch,
  hasEnded,
  headerFor,
  isAborted,
  labelOf,
  latestItem,
  refusalOf,
  resolveSession,
  type Session,
  treeOf,
} from "@bestir/core";
import {
  type DeskOperations,
  FORMAT_VERSION,
  type Handlers,
  hostOperations,
  hostSubject,
  Refusal,
  Unavailable,
} from "@bestir/protocol";
import type { Router } from "./router.ts";

/** Shorter than the caller waits for the whole request. */
const HOST_TIMEOUT_MS = 3_000;

type Writes = Pick<Handlers<DeskOperations>, "dispatch" | "send" | "report" | "abort">;

/** The requests that add to the log. Every session is born here, whatever door it came through. */
export function writes(bus: Bus, replica: Replica, router: Router): Writes {
  const { ledger } = replica;

  async function refuseIfAttached(session: Session): Promise<void> {
    const terminal = currentLaunch(session)?.terminal;
    if (terminal === undefined) return;
    const { viewers } = await bus
      .request(
        hostSubject(session.host, "viewers"),
        hostOperations.viewers,
        { terminal },
        HOST_TIMEOUT_MS,
      )
      .catch(() => {
        throw new Refusal(
          `Host ${session.host} is silent, so a person may be attached to ${label(session)}. Add --force to abort it all the same.`,
        );
      });
    if (viewers === 0) return;
    throw new Refusal(`A person is attached to ${label(session)}. Add --force to abort it anyway.`);
  }

  return {
    async dispatch({ id, item, host, caller, prompt, agent, args, cwd, subscribe, ...request }) {
      await replica.catchUp();
      if (!ledger.sessions.has(id)) {
        const reference = request.parent ?? caller;
        const parent = reference === null ? null : resolveSession(ledger, reference, caller);
        if (parent !== null && isAborted(parent, latestItem(parent))) {
          throw new Refusal(`${label(parent)} was aborted, so it can have no new children.`);
        }
        const launch = { agent, args, cwd, prompted: prompt !== null };
        await bus
          .request(
            hostSubject(host, "preflight"),
            hostOperations.preflight,
            launch,
            HOST_TIMEOUT_MS,
          )
          .catch((error: unknown) => {
            if (!(error instanceof Unavailable)) throw error;
            throw new Unavailable(`no runner answers on host ${host}`);
          });
        const name = request.name ?? `${agent}-${id.slice(0, 4)}`;
        const spec = { name, agent, args, cwd, parent: parent?.id ?? null, subscribe };
        const header = { v: FORMAT_VERSION, host, session: id, item, at: Date.now() } as const;
        await replica.append({ ...header, type: "dispatch", prompt, from: caller, spec });
      }
      const { first, spec } = resolveSession(ledger, id, caller);
      return { id, item: first.id, name: spec.name };
    },

    async send({ to, item, text, caller }) {
      await replica.catchUp();
      const session = resolveSession(ledger, to, caller);
      const header = { ...headerFor(session, Date.now()), item };
      await replica.append({ ...header, type: "dispatch", prompt: text, from: caller });
      return { id: session.id, item, name: session.spec.name };
    },

    async report(report) {
      await replica.catchUp();
      const session = ledger.sessions.get(report.session);
      if (session?.host !== report.host) {
        throw new Refusal(`This fleet has no session ${report.session}. Check BESTIR_HOME.`);
      }
      const item = session.items.find(({ id }) => id === report.item);
      await router.settle(session.id, async () => {
        if (item?.reports.some(({ id }) => id === report.id)) return;
        const refusal = refusalOf(session, report);
        if (refusal !== null) throw new Refusal(refusal);
        await replica.append(report);
      });
      return { outcome: item?.outcome?.cause === report.id ? item.outcome.kind : null };
    },

    async abort({ id, target, cascade, force, caller }) {
      await replica.catchUp();
      const root = resolveSession(ledger, target, caller);
      const targets = (): Session[] =>
        (cascade ? treeOf(root) : [root]).filter(
          (session) => !hasEnded(session) || currentLaunch(session) !== null,
        );
      if (!force) await Promise.all(targets().map(refuseIfAttached));

      // Parents go first, so that none is woken to hear that its children went with it. A child
      // that was dispatched on the way is found by the next look at the tree.
      const aborted = new Set<string>();
      for (;;) {
        const session = targets().find((candidate) => !aborted.has(candidate.id));
        if (session === undefined) return { sessions: [...aborted] };
        aborted.add(session.id);
        await router.settle(session.id, () => {
          const header = headerFor(session, Date.now(), latestItem(session));
          return replica.append({ ...header, type: "abort", id, from: caller, force });
        });
      }
    },
  };
}

function label({ spec, id }: Session): string {
  return labelOf(spec.name, id);
}
