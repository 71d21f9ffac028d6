import {
  chooseHost,
  covers,
  denialEntry,
  hostsOpenTo,
  nameOf,
  narrowed,
  resolveSession,
  type Session,
} from "@bestir/core";
import { SerialQueues } from "@bestir/host";
import { ALL_HOSTS, type DeskOperations, Refusal, type RequestOf } from "@bestir/protocol";
import { hostViews, recordOf } from "../hosts.ts";
import type { Desk, DeskParts } from "./parts.ts";

type Dispatch = RequestOf<DeskOperations["dispatch"]>;

/** Settles which host a new session goes to, and that it may, before `dispatch` opens it. */
export function placing<Handlers extends Desk<"dispatch">>(
  parts: DeskParts,
  desk: Handlers,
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

  async function place(request: Dispatch): Promise<Dispatch> {
    await Promise.all([replica.catchUp(), router.control.catchUp()]);
    if (replica.ledger.sessions.has(request.id)) return request;
    const caller =
      request.caller === null ? null : resolveSession(replica.ledger, request.caller, null);
    const open = caller
      ? hostsOpenTo(caller, recordOf(router.control, caller.host)?.allow ?? [])
      : (request.among ?? [ALL_HOSTS]);

    const { labels, grant } = request;
    const host = labels ? chooseHost(await hostViews(parts), labels, open) : request.host;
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
    const passedOn = grant?.hosts && { ...grant, hosts: narrowed(grant.hosts, open) };
    return { ...request, host, grant: passedOn ?? grant };
  }

  const open = async (request: Dispatch) => desk.dispatch(await place(request));
  return {
    ...desk,
    dispatch: (request: Dispatch) =>
      request.labels ? choices.run("", () => open(request)) : open(request),
  };
}
