import { presenceOf } from "@bestir/bus";
import {
  chooseHost,
  covers,
  denialEntry,
  hostsOpenTo,
  loadOfHosts,
  nameOf,
  narrowed,
  resolveSession,
  type Session,
} from "@bestir/core";
import { ALL_HOSTS, type HostView, Refusal } from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import type { Context, Dispatch, HandlersOf } from "../context.ts";
import { recordOf } from "../hosts.ts";
import { dispatch } from "./dispatch.ts";
import { hostViews, type Presence } from "./hosts.ts";
import { planIssues } from "./issue-plans.ts";
import { storePlan } from "./plans.ts";

/** How long a host that has answered is taken to be up, with the same cap. */
const PRESENCE_KEPT_MS = 10_000;

type Placeable = Pick<
  Dispatch,
  "id" | "caller" | "host" | "among" | "labels" | "grant" | "supersedes"
>;

/** Settles which host a new session goes to, and that it may, before `dispatch` opens it. */
export function placing(context: Context): HandlersOf<"dispatch" | "plan"> {
  const { bus, replica, router } = context;
  const seenUp = new Map<string, { presence: Presence; at: number }>();
  /** One choice at a time, so that each sees the room that the one before it took. */
  const choices = new SerialQueues();

  async function refuseHost(host: string, caller: Session | null): Promise<never> {
    if (caller === null) {
      throw new Refusal(
        `This host has no grant for host ${host}. At the centre, \`bestir host set NAME --allow-host ${host}\` gives one.`,
      );
    }
    const reason = `${nameOf(caller)} may not dispatch to host ${host}: a person grants that with --allow-host. Leave --host out, or report blocked.`;
    await replica.append(denialEntry(caller, { rule: "host", reason }, Date.now()));
    throw new Refusal(reason);
  }

  /** Only the chosen host is asked afresh, so a choice costs the same few messages in any fleet. */
  async function recentPresence(host: string): Promise<Presence> {
    const known = seenUp.get(host);
    if (known !== undefined && performance.now() - known.at < PRESENCE_KEPT_MS)
      return known.presence;
    const presence = await presenceOf(bus, host);
    if (presence !== null) seenUp.set(host, { presence, at: performance.now() });
    return presence;
  }

  async function choose(
    hosts: readonly HostView[],
    labels: readonly string[],
    open: readonly string[],
  ): Promise<string> {
    const load = loadOfHosts(replica.ledger);
    const loaded = hosts.map((one) => ({ ...one, sessions: load.get(one.name) ?? 0 }));
    const host = chooseHost(loaded, labels, open);
    if ((await presenceOf(bus, host)) !== null) return host;
    // Others may have gone with it.
    seenUp.clear();
    const others = (await hostViews(context, recentPresence)).map((one) =>
      one.name === host ? { ...one, state: "unknown" as const } : one,
    );
    return chooseHost(others, labels, open);
  }

  /** `hosts` are those to choose from, for a request that names labels. */
  async function place<Request extends Placeable>(
    request: Request,
    hosts: readonly HostView[],
  ): Promise<Request> {
    await Promise.all([replica.catchUp(), router.control.catchUp()]);
    const { ledger } = replica;
    if (ledger.knows(request.id)) return request;
    const caller = request.caller === null ? null : resolveSession(ledger, request.caller, null);
    const open = caller
      ? hostsOpenTo(caller, recordOf(router.control, caller.host)?.allow ?? [])
      : (request.among ?? [ALL_HOSTS]);

    const { labels, grant } = request;
    const host = labels ? await choose(hosts, labels, open) : request.host;
    if (!covers(open, host)) await refuseHost(host, caller);
    const record = recordOf(router.control, host);
    if (record?.removed) {
      throw new Refusal(`Host ${host} was removed. \`bestir host ls\` lists the others.`);
    }
    // A session that is finishing there may still need children of its own.
    if (record?.draining && caller?.host !== host) {
      throw new Refusal(
        `Host ${host} is draining. Choose another --host, or run \`bestir host drain ${host} --off\`.`,
      );
    }
    // A successor would inherit from a parent that may have more than whoever asks.
    const inherits = request.supersedes === undefined || covers(open, ALL_HOSTS) || caller !== null;
    const asked = grant?.hosts ?? (inherits ? undefined : []);
    return { ...request, host, grant: asked ? { ...grant, hosts: narrowed(asked, open) } : grant };
  }

  return {
    async plan(asked) {
      const request = await place(asked, []);
      const { issues } = request;
      return issues === undefined
        ? storePlan(context, request)
        : planIssues(context, request, issues);
    },
    async dispatch(request) {
      if (request.labels === undefined) return dispatch(context, await place(request, []));
      // Before its turn, so that a silent host holds up each choice once and not all in a row.
      const hosts = await hostViews(context, recentPresence);
      return choices.run("", async () => dispatch(context, await place(request, hosts)));
    },
  };
}
