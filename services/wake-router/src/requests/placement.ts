import {
  chooseHost,
  covers,
  denialEntry,
  hostsOpenTo,
  nameOf,
  narrowed,
  resolveSession,
  type Session,
  unfinishedOn,
} from "@bestir/core";
import {
  ALL_HOSTS,
  type HostView,
  Refusal,
  type RequestOf,
  type RouterOperations,
} from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import { hostViews, recordOf } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

type Dispatch = RequestOf<RouterOperations["dispatch"]>;
type Plan = RequestOf<RouterOperations["plan"]>;
type Placeable = Pick<
  Dispatch,
  "id" | "caller" | "host" | "among" | "labels" | "grant" | "supersedes"
>;

/** Settles which host a new session goes to, and that it may, before `dispatch` opens it. */
export function placing<Handlers extends HandlersOf<"dispatch" | "plan">>(
  parts: RequestContext,
  handlers: Handlers,
): Handlers {
  const { replica, router } = parts;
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

  /** `hosts` are those to choose from, for a request that names labels. */
  async function place<Request extends Placeable>(
    request: Request,
    hosts: readonly HostView[],
  ): Promise<Request> {
    await Promise.all([replica.catchUp(), router.control.catchUp()]);
    const { ledger } = replica;
    if (ledger.sessions.has(request.id) || ledger.retired.has(request.id)) return request;
    const caller = request.caller === null ? null : resolveSession(ledger, request.caller, null);
    const open = caller
      ? hostsOpenTo(caller, recordOf(router.control, caller.host)?.allow ?? [])
      : (request.among ?? [ALL_HOSTS]);

    const { labels, grant } = request;
    const loaded = hosts.map((one) => ({
      ...one,
      sessions: unfinishedOn(ledger, one.name).length,
    }));
    const host = labels ? chooseHost(loaded, labels, open) : request.host;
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
    ...handlers,
    plan: async (request: Plan) => handlers.plan(await place(request, [])),
    async dispatch(request: Dispatch) {
      if (request.labels === undefined) return handlers.dispatch(await place(request, []));
      // Before its turn, so that a silent host holds up each choice once and not all in a row.
      const hosts = await hostViews(parts);
      return choices.run("", async () => handlers.dispatch(await place(request, hosts)));
    },
  };
}
