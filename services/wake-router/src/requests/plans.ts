// Storing a plan. Everything that could refuse it is asked first, and then one entry holds it all.
import {
  grantFor,
  headerFor,
  isHalted,
  type Ledger,
  latestItem,
  parallelOf,
  pullRequestWish,
  refuseCircle,
  refuseIssuesForShell,
  refuseUnreachable,
  resolveSession,
  type Session,
  sessionCalled,
  targetName,
  targetOf,
  tasksOf,
} from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  DEFAULT_EXITS,
  type DispatchEntry,
  encodedSize,
  FORMAT_VERSION,
  type Issue,
  PLAN_PARALLEL_DEFAULT,
  PLAN_SIZE_MAX_BYTES,
  type PlanTask,
  RETIRED_SESSIONS_MAX,
  Refusal,
  type RepositoryDefaults,
  type RouterReply,
  type RouterRequest,
  type StoredPlan,
} from "@bestir/protocol";
import type { Context } from "../context.ts";
import { askHost } from "../hosts.ts";
import { admitTasks } from "./admission.ts";
import { resolveWork } from "./work.ts";

type Sent = RouterRequest<"plan">;
/** One that was made of an issue stands on no line. */
type Task = Omit<Sent["tasks"][number], "line"> & { line?: number; issue?: Issue | undefined };
export type PlanRequest = Omit<Sent, "tasks"> & { tasks: Task[] };
export type Planned = RouterReply<"plan">;

/** A plan that is being put together. */
interface Draft {
  readonly request: PlanRequest;
  readonly id: string;
  /** The plan that an earlier run of the file made. */
  readonly earlier: Session | undefined;
  readonly parent: Session | null;
  readonly obstacles: Set<string>;
  /** These stop agents, but not the storing: a person can answer, and the record may mislead. */
  readonly untrusted: Set<string>;
  /** What the host has said, by question. Tasks that differ in one flag share most answers. */
  readonly answers: Map<string, Promise<unknown>>;
}

/** A backlog whose plan has been pruned begins a new one. */
export function planIdFor({ retired }: Ledger, { id }: PlanRequest): string {
  let current = id;
  while (retired.has(current)) current = derivedId("plan", current);
  return current;
}

export async function storePlan(context: Context, request: PlanRequest): Promise<Planned> {
  const { replica, router } = context;
  const { ledger } = replica;
  for (;;) {
    await replica.catchUp();
    const id = planIdFor(ledger, request);
    const parent = request.caller === null ? null : resolveSession(ledger, request.caller, null);
    const earlier = ledger.find(id);
    const position = earlier?.items.length ?? 0;
    const draft: Draft = {
      request,
      id,
      earlier,
      parent,
      obstacles: new Set(),
      untrusted: new Set(),
      answers: new Map(),
    };
    const stored = await storedPlan(context, draft);
    const entry = entryFor(draft, stored, position);
    if (encodedSize(JSON.stringify(entry)) > PLAN_SIZE_MAX_BYTES) {
      draft.obstacles.add(`${request.source} is too large to store as one plan. Split it.`);
    }
    const [obstacle] = draft.obstacles;
    if (!request.dryRun && obstacle !== undefined) throw new Refusal(obstacle);
    // The item's id is its position, so of two runs at once one is stored, and the other begins again.
    if (!request.dryRun && isNews(earlier, stored) && !(await replica.append(entry))) continue;
    if (!request.dryRun) await router.settle(id);
    return replyFor(context, draft, stored);
  }
}

/** A plan that failed is also reopened, so that its outcome takes in what has been mended since. */
function isNews(earlier: Session | undefined, { tasks, parallel }: StoredPlan): boolean {
  if (earlier === undefined || tasks.length > 0) return true;
  const { outcome } = latestItem(earlier);
  return outcome === null ? parallel !== parallelOf(earlier) : outcome.kind === "failed";
}

function taskId({ id }: Draft, name: string): string {
  return derivedId("task", id, name.toLowerCase());
}

/** Runs a step, and notes its refusal rather than stopping at it, so that a dry run lists them all. */
async function noting<T>(
  { obstacles, request }: Draft,
  task: Task | null,
  step: () => Promise<T> | T,
): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const isSaid = [...obstacles].some((said) => said.endsWith(error.message));
    if (!isSaid)
      obstacles.add(
        `${task?.line ? `${request.source}, line ${task.line}: ` : ""}${error.message}`,
      );
    return undefined;
  }
}

async function storedPlan(context: Context, draft: Draft): Promise<StoredPlan> {
  const { request, earlier, parent } = draft;
  const { host, cwd } = request;
  const present = new Set(earlier ? tasksOf(earlier).map(({ id }) => id) : []);
  const added = request.tasks.filter(({ name }) => !present.has(taskId(draft, name)));
  const defaults =
    (await noting(draft, null, () => askHost(context.bus, host, "repository", { cwd }))) ?? {};
  await noting(draft, null, () => admitTasks(context, draft, added.length));

  const kinds: StoredPlan["kinds"] = [];
  // Tasks that differ only in their checks share a spec, or 1,000 of them would not fit.
  const placeOfSpec = new Map<string, number>();
  const add = (kind: StoredPlan["kinds"][number]): number => {
    const key = JSON.stringify(kind.spec);
    const same = placeOfSpec.get(key);
    if (same === undefined) placeOfSpec.set(key, kinds.length);
    return kinds.push({ ...kind, spec: same ?? kind.spec }) - 1;
  };
  const placeOfKind = new Map<number, number | undefined>();
  const tasks: PlanTask[] = [];
  const ids = new Map(request.tasks.map(({ name }) => [name, taskId(draft, name)]));
  for (const task of added) {
    if (!placeOfKind.has(task.kind)) {
      const kind = await noting(draft, task, () => kindFor(context, draft, task, defaults));
      placeOfKind.set(task.kind, kind && add(kind));
    }
    const after: string[] = [];
    for (const name of task.after) {
      const found =
        ids.get(name) ??
        (await noting(draft, task, () => outsider(context.replica.ledger, draft, name)));
      if (found !== undefined) after.push(found);
    }
    const kind = placeOfKind.get(task.kind) ?? -1;
    const { name, prompt, issue } = task;
    tasks.push({ id: taskId(draft, name), name, prompt, after, kind, issue });
  }
  const asked =
    request.parallel ??
    defaults.parallel ??
    (earlier ? parallelOf(earlier) : PLAN_PARALLEL_DEFAULT);
  const parallel = Math.min(asked, parent?.spec.grant.children ?? Infinity);
  return { parallel, shared: request.shared, kinds, tasks };
}

/** An `after:` that names no task of the file names one that has left it, or a session of the fleet. */
function outsider(ledger: Ledger, draft: Draft, name: string): string {
  const { request, earlier, parent } = draft;
  // A short word that is no name must not be taken for the start of some id.
  const session =
    ledger.sessions.get(taskId(draft, name)) ?? sessionCalled(ledger, name, request.caller);
  if (session === null) {
    throw new Refusal(
      `there is no task or session ${JSON.stringify(name)} to come after. Correct the name.`,
    );
  }
  refuseCircle(
    [session],
    [earlier, parent].flatMap((above) => above ?? []),
  );
  refuseUnreachable([session], request.host);
  return session.id;
}

async function kindFor(
  { bus }: Context,
  draft: Draft,
  task: Task,
  defaults: RepositoryDefaults,
): Promise<StoredPlan["kinds"][number]> {
  const { request, id, parent } = draft;
  const once = <T>(question: unknown, ask: () => Promise<T>): Promise<T> => {
    const key = JSON.stringify(question);
    if (!draft.answers.has(key)) draft.answers.set(key, ask());
    return draft.answers.get(key) as Promise<T>;
  };
  const kind = request.kinds[task.kind];
  if (kind === undefined) throw new Refusal("The request is damaged. Run the command again.");
  const pr = kind.land === null ? undefined : pullRequestWish(kind, defaults);
  const work = {
    ...{ ...kind, id, name: null, host: request.host, caller: request.caller },
    agent: kind.agent ?? defaults.agent ?? request.agent,
    land: kind.land === undefined ? defaults.land : (kind.land ?? undefined),
    ...{ pr: pr !== undefined, autoMerge: pr?.autoMerge },
    subscribe: "results" as const,
  };
  // The plan takes up no level of a grant, so its tasks get what its caller's children would.
  const { spec, gate } = await resolveWork(bus, work, {
    parent,
    isPrompted: true,
    startsLater: true,
    once,
  });
  if (request.issues !== undefined) refuseIssuesForShell(spec);
  const place = { cwd: work.cwd, environment: work.environment, inWorktree: !!spec.worktree };
  const reviewers = (gate.reviewers ?? []).map(({ name }) => ({ agent: name, args: [] }));
  for (const { agent, args } of [work, ...reviewers]) {
    const asked = { ...place, agent, args };
    const { folder } = await once(asked, () => askHost(bus, request.host, "untrusted", asked));
    if (folder === null) continue;
    draft.untrusted.add(
      `${agent} does not trust ${folder}, and would wait at a dialog. Start it there once by hand, and answer.`,
    );
  }
  return { spec, ...gate };
}

function entryFor(
  { request, id, earlier, parent }: Draft,
  plan: StoredPlan,
  position: number,
): DispatchEntry {
  const { host, caller, name, cwd, maxTokens, maxCostUsd } = request;
  const item = `p${position}-${id}`;
  const at = Date.now();
  const header = earlier
    ? headerFor(earlier, at)
    : ({ v: FORMAT_VERSION, host, session: id, at } as const);
  const { length } = plan.tasks;
  const prompt = `${request.source}: ${length} ${earlier ? "more " : ""}task${length === 1 ? "" : "s"}`;
  const entry = { ...header, type: "dispatch", item, prompt, from: caller, plan } as const;
  if (earlier !== undefined) return entry;
  const grant = { ...grantFor({}, parent, caller !== null), sessions: RETIRED_SESSIONS_MAX - 1 };
  const spec = {
    name,
    agent: "plan",
    args: [],
    cwd,
    parent: parent?.id ?? null,
    maxTokens,
    maxCostUsd,
  };
  return {
    ...entry,
    spec: { ...spec, subscribe: "results", grant, exits: DEFAULT_EXITS },
  };
}

function replyFor(
  { replica, router }: Context,
  draft: Draft,
  { parallel, tasks, kinds }: StoredPlan,
): Planned {
  const { dryRun, name } = draft.request;
  const { sessions } = replica.ledger;
  const added = new Map(tasks.map((task) => [task.id, task]));
  const plan = sessions.get(draft.id);
  return {
    id: dryRun ? null : draft.id,
    name: plan?.spec.name ?? name,
    parallel,
    held: router.halt !== "off" && (plan === undefined || isHalted(plan, router.halt)),
    obstacles: [...draft.obstacles, ...draft.untrusted],
    tasks: draft.request.tasks.map((task) => {
      const id = taskId(draft, task.name);
      const session = sessions.get(id);
      const target = session
        ? targetOf(latestItem(session))
        : kinds[added.get(id)?.kind ?? -1]?.land;
      return {
        id: dryRun ? null : id,
        name: task.name,
        after: dryRun ? task.after : (session?.spec.after ?? []),
        added: added.has(id),
        land: target ? targetName(target) : null,
        pr: target?.pr !== undefined,
      };
    }),
  };
}
