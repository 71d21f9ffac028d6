import {
  type Denial,
  deadWakes,
  denialEntry,
  denialOfChild,
  denialOfWork,
  exitsFor,
  grantFor,
  hasEnded,
  headerFor,
  isAborted,
  isBusy,
  isHalted,
  latestItem,
  lineageOf,
  nameOf,
  predecessorFor,
  refuseAdoption,
  refuseIfAdopted,
  refuseUnmeetable,
  resolveSession,
  type Session,
} from "@bestir/core";
import { refuseIfDiskIsLow } from "@bestir/machine";
import {
  type DeskOperations,
  FORMAT_VERSION,
  Refusal,
  type ReplyOf,
  type RequestOf,
} from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import { askHost, preflight } from "../hosts.ts";
import { refuseIfAttached } from "./attached.ts";
import type { Desk, DeskParts } from "./parts.ts";

type Dispatch = RequestOf<DeskOperations["dispatch"]>;

/** Every session and every follow-up is born here, whatever door it came through. */
export function dispatching({
  bus,
  home,
  replica,
  router,
  sightings,
  meter,
}: DeskParts): Desk<"dispatch" | "send"> {
  const { ledger } = replica;
  /** By the top of a tree, so that dispatches made at once cannot each take its last place. */
  const trees = new SerialQueues();

  /** The session is told now, and its parent by a wake. */
  async function enforce(caller: Session, denial: Denial | null): Promise<void> {
    if (denial === null) return;
    await replica.append(denialEntry(caller, denial, Date.now()));
    throw new Refusal(denial.reason);
  }

  /** A budget binds people too. One that cannot be read is no leave to go on. */
  async function refuseIfOverBudget(session: Session | null): Promise<void> {
    for (const top of session === null ? [] : lineageOf(session)) {
      const standing = await meter.standingOf(top);
      if (standing.is !== "within") throw new Refusal(standing.reason);
    }
  }

  async function admit(request: Dispatch, parent: Session | null): Promise<void> {
    if (parent !== null && isAborted(parent, latestItem(parent))) {
      throw new Refusal(`${nameOf(parent)} was aborted, so it can have no new children.`);
    }
    if (parent === null || request.caller === null) return;
    const caller = lineageOf(parent).find(({ id }) => id === request.caller);
    if (caller === undefined) {
      throw new Refusal("A session dispatches only below itself. Leave --parent out.");
    }
    await enforce(caller, denialOfWork(caller) ?? denialOfChild(parent));
  }

  async function open(request: Dispatch): Promise<void> {
    const { id, item, host, caller, prompt, agent, args, cwd, environment, subscribe } = request;
    await refuseIfDiskIsLow(home);
    const { checks = [], maxTokens, supersedes, adopts } = request;
    const predecessor = (): Session | null =>
      supersedes === undefined ? null : predecessorFor(ledger, { ...request, supersedes });
    const old = predecessor();
    const reference = old === null ? (request.parent ?? caller) : old.spec.parent;
    const parent = reference === null ? null : resolveSession(ledger, reference, caller);
    const worktree = request.worktree && { ...request.worktree, session: id, name: request.name };
    if (worktree && adopts)
      throw new Refusal("An adopted agent stays where it is. Leave the worktree out.");
    const prompted = prompt !== null;
    const resolved = await preflight(bus, host, {
      agent,
      args,
      cwd,
      environment,
      session: id,
      prompted,
      worktree,
    });
    if (worktree && !resolved.worktree) {
      throw new Refusal(
        `The runner on host ${host} is too old for --worktree. Restart it with this version.`,
      );
    }
    const terms = await askHost(bus, host, "terms", { checks, cwd, environment });
    await refuseIfOverBudget(parent);
    // Superseding ends its process, unless an abort has seen to that already.
    if (old !== null && !isAborted(old, latestItem(old))) {
      const remedy = `To supersede it anyway, run \`bestir abort ${old.id} --force\` first.`;
      await refuseIfAttached(bus, old, remedy);
    }

    const top = (parent && lineageOf(parent).at(-1)) ?? old;
    await trees.run(top?.id ?? adopts?.conversation ?? id, async () => {
      if (ledger.sessions.has(id)) return;
      if (predecessor() !== old)
        throw new Refusal("That name has just passed to another session. Use the id.");
      if (adopts !== undefined) refuseAdoption(ledger, adopts.conversation, caller);
      await admit(request, parent);
      const name = request.name ?? `${agent}-${id.slice(0, 4)}`;
      const grant = grantFor(request.grant ?? {}, parent, caller !== null);
      refuseUnmeetable(checks, grant);
      const spec = {
        name,
        agent,
        args,
        cwd,
        parent: parent?.id ?? null,
        subscribe,
        grant,
        exits: exitsFor(request.exits, terms.exits),
        maxTokens,
        supersedes: old?.id,
        adopts,
        ...resolved,
      };
      const header = { v: FORMAT_VERSION, host, session: id, item, at: Date.now() } as const;
      await replica.append({
        ...header,
        type: "dispatch",
        prompt,
        from: caller,
        spec,
        checks: request.checks,
      });
    });
  }

  function dispatched(session: Session, item: string): ReplyOf<DeskOperations["send"]> {
    const { name, worktree } = session.spec;
    return {
      id: session.id,
      item,
      name,
      held: isHalted(session, router.halt),
      branch: worktree?.branch,
    };
  }

  return {
    async dispatch(request) {
      await replica.catchUp();
      if (ledger.retired.has(request.id)) {
        const { id, item, name } = request;
        return { id, item, name: name ?? id, held: false, pruned: true };
      }
      const repeated = ledger.sessions.has(request.id);
      if (!repeated) await open(request);
      const session = resolveSession(ledger, request.id, null);
      if (session.spec.supersedes !== undefined) await router.settle(session.spec.supersedes);
      return { ...dispatched(session, session.first.id), repeated: repeated || undefined };
    },

    async send({ to, item, text, caller, ifBusy, checks }) {
      await replica.catchUp();
      const session = resolveSession(ledger, to, caller);
      if (session.id === caller) throw new Refusal("A session cannot send to itself. Just go on.");
      if (session.itemsById.has(item)) return { ...dispatched(session, item), repeated: true };
      const sender = caller === null ? null : resolveSession(ledger, caller, null);
      if (sender !== null) {
        if (!lineageOf(session).includes(sender)) {
          throw new Refusal(
            `${nameOf(session)} is not below this session. To reach your parent, report.`,
          );
        }
        await enforce(sender, denialOfWork(sender));
      }
      if (checks !== undefined && checks.length > 0) {
        refuseUnmeetable(checks, session.spec.grant);
        // A worktree may be yet to be made, or made again.
        const cwd = session.spec.worktree?.repository ?? session.spec.cwd;
        await askHost(bus, session.host, "terms", { checks, cwd, session: session.id });
      }
      if (hasEnded(session)) refuseIfAdopted(ledger, session);
      await refuseIfOverBudget(session);

      await router.settle(session.id, async () => {
        if (session.itemsById.has(item)) return;
        await refuseIfDiskIsLow(home);
        if (ifBusy === "reject" && isBusy(session, (await sightings.of([session]))(session))) {
          throw new Refusal(
            `${nameOf(session)} is busy. Use --if-busy queue or force, or send later.`,
          );
        }
        const followUp = {
          item,
          prompt: text,
          from: caller,
          checks,
          force: ifBusy === "force" || undefined,
          // A session that is reopened hears what could not reach it.
          retry: hasEnded(session) ? deadWakes(session).map(({ id }) => id) : undefined,
        };
        await replica.append({ ...headerFor(session, Date.now()), type: "dispatch", ...followUp });
      });
      return dispatched(session, item);
    },
  };
}
