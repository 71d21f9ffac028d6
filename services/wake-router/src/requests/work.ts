// What a new session's host settles about it, for one that is dispatched and for a plan's tasks alike.
import type { Bus } from "@bestir/bus";
import {
  exitsFor,
  grantFor,
  isReviewCheck,
  pullRequestWish,
  refuseOwnTarget,
  refuseUnmeetable,
  type Session,
  targetName,
} from "@bestir/core";
import { type Gate, Refusal, type SessionSpec, Unavailable } from "@bestir/protocol";
import type { Dispatch } from "../context.ts";
import { askHost } from "../hosts.ts";

type Work = Omit<Dispatch, "item" | "parent" | "prompt" | "after">;

interface Circumstances {
  readonly parent: Session | null;
  readonly isPrompted: boolean;
  /** Whether it may wait before it starts, so that its base is to be read then. */
  readonly startsLater: boolean;
  /** For a schedule, whose sessions are yet to come. The host then keeps nothing for it. */
  readonly isTrial?: boolean;
  /** Spares the host a question that it has answered for another task. */
  once?<T>(question: unknown, ask: () => Promise<T>): Promise<T>;
}

/** Throws the host's refusal of a session that could not start, be checked, or land there. */
export async function resolveWork(
  bus: Bus,
  work: Work,
  { parent, isPrompted, startsLater, isTrial, once = (_, ask) => ask() }: Circumstances,
): Promise<{ spec: SessionSpec; gate: Gate }> {
  const { id: session, name, host, agent, args, cwd, environment, land, checks = [] } = work;
  const pr = pullRequestWish(work);
  const lands = land !== undefined || pr !== undefined;
  const needsWorktree = lands || work.setup !== undefined || checks.some(isReviewCheck);
  const wish = work.worktree ?? (needsWorktree ? {} : undefined);
  if (wish && work.adopts) {
    throw new Refusal("An adopted agent stays where it is. Leave the worktree out.");
  }
  const { conversation } = work;
  if (conversation !== undefined && (wish || work.retries)) {
    throw new Refusal(
      "A conversation goes on where it began, and only once. Leave out the worktree, and what needs one or a fresh start.",
    );
  }
  if (work.retries && (agent === "pull" || work.adopts)) {
    throw new Refusal(
      "Bestir does not start this agent, so it cannot start it afresh. Leave --retries out.",
    );
  }
  const asked = { checks, cwd, environment, agent, land: land ?? (pr && wish?.base), pr };
  const askTerms = () => askHost(bus, host, "terms", { ...asked, withDefaults: !!wish });
  // Work starts from its target, and one that is not there would otherwise be refused as a base.
  const early = lands ? await askTerms() : undefined;
  const target = early?.gate?.land && targetName(early.gate.land);
  const worktree = wish && { base: wish.base ?? target, session, name };
  const launch = {
    agent,
    args,
    cwd,
    environment,
    session: isTrial ? undefined : session,
    worktree,
    conversation,
    prompted: isPrompted,
  };
  const resolved = await once(launch, () => askHost(bus, host, "preflight", launch)).catch(
    (error: unknown) => {
      if (!(error instanceof Unavailable)) throw error;
      throw new Unavailable(`no runner answers on host ${host} (check --host, if you gave one)`);
    },
  );
  const terms = early ?? (await askTerms());
  if (
    (wish && !resolved.worktree) ||
    (needsWorktree && !terms.gate) ||
    resolved.conversation !== conversation ||
    (pr && !terms.gate?.land?.pr)
  ) {
    throw new Refusal(
      `The runner on host ${host} is too old for this. Restart it with this version.`,
    );
  }

  const gate = terms.gate ?? { checks: work.checks };
  const grant = grantFor(work.grant ?? {}, parent, work.caller !== null);
  refuseUnmeetable(gate.checks ?? [], grant);
  if (work.caller !== null) refuseOwnTarget(parent, resolved.worktree?.repository, gate.land);
  const isBaseLate = startsLater || lands || !!work.retries || undefined;
  const spec: SessionSpec = {
    ...{ name: name ?? `${agent}-${session.slice(0, 4)}`, agent, args, cwd, grant },
    parent: parent?.id ?? null,
    subscribe: work.subscribe,
    exits: exitsFor(work.exits, terms.exits, parent),
    maxTokens: work.maxTokens,
    maxCostUsd: work.maxCostUsd,
    adopts: work.adopts,
    setup: work.setup ?? terms.setup,
    retries: work.retries,
    ...resolved,
    worktree: resolved.worktree && { ...resolved.worktree, isBaseLate },
  };
  return { spec, gate };
}
