import { RECENT_KEY, TerminalStore } from "@bestir/bus";
import {
  couldName,
  covers,
  emptyRecentLists,
  hostsOpenTo,
  isCommand,
  isInChargeOf,
  nameOf,
  resolveSession,
  soleTerminal,
  terminalNameIn,
  terminalView,
} from "@bestir/core";
import {
  bucketKey,
  hostSubject,
  type Operations,
  operations,
  PAGE_ROWS_MAX,
  Refusal,
  type ReplyOf,
  type RequestOf,
  type TerminalView,
  Unavailable,
  VIEWER_WAIT_MS,
  viewerOperationName,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { askHost, recordOf, watchedAmong } from "../hosts.ts";

/** Half of a bus message. One row stays below the other half, however many checks its PR has. */
const PAGE_SIZE_MAX_BYTES = 512 * 1024;
/** Shorter than the caller waits, so that it learns which host is silent. */
const HOST_TIMEOUT_MS = VIEWER_WAIT_MS + 2_500;

/** The requests about terminals. Reads come from the fold's state, and orders go to the host. */
export function terminalRequests({
  bus,
  replica,
  router,
}: Context): HandlersOf<"terminals" | "terminal" | "terminal-order" | "recent"> {
  const store = new TerminalStore(bus);

  /** By key, for each terminal that a session has had. */
  function owners(): Map<string, TerminalView["session"]> {
    return new Map(
      [...replica.ledger.sessions.values()].flatMap(({ id, host, spec, attempts }) =>
        attempts.map(({ entry }) => [bucketKey(host, entry.terminal), { id, name: spec.name }]),
      ),
    );
  }

  async function viewsOf(keys: readonly string[]): Promise<TerminalView[]> {
    const hosts = keys.map((key) => terminalNameIn(key).host);
    const watchedHosts = await watchedAmong(bus, hosts);
    const stored = await Promise.all(keys.map((key) => store.read(key)));
    await replica.catchUp();
    const sessions = owners();
    return keys.flatMap((key, index) => {
      const state = stored[index]?.value;
      if (!state || state.state === "closed") return [];
      const watched = watchedHosts.has(terminalNameIn(key).host);
      return [terminalView(key, state, { session: sessions.get(key) ?? null, watched })];
    });
  }

  return {
    async terminals({ after }) {
      const left = (await store.keys()).filter((key) => key > after);
      const keys = left.slice(0, PAGE_ROWS_MAX);
      const rows: TerminalView[] = [];
      let size = 0;
      for (const view of await viewsOf(keys)) {
        rows.push(view);
        size += Buffer.byteLength(JSON.stringify(view));
        if (size > PAGE_SIZE_MAX_BYTES) return { rows, next: bucketKey(view.host, view.id) };
      }
      return { rows, next: left.length > keys.length ? (keys.at(-1) ?? null) : null };
    },

    async terminal({ target }) {
      const keys = (await store.keys()).filter((key) => couldName(target, key));
      return soleTerminal(target, await viewsOf(keys));
    },

    async "terminal-order"(order) {
      const { host, caller } = order;
      if (caller !== null) {
        await Promise.all([replica.catchUp(), router.control.catchUp()]);
        const session = resolveSession(replica.ledger, caller, null);
        const allowed = recordOf(router.control, session.host)?.allow ?? [];
        if (!covers(hostsOpenTo(session, allowed), host)) {
          throw new Refusal(
            `${nameOf(session)} may not use terminals on host ${host}: a person grants that with --allow-host.`,
          );
        }
      }
      if (!(await bus.answers("runner", host))) {
        throw new Unavailable(`no runner answers on host ${host}`);
      }
      return askHost(bus, host, "terminal-order", order);
    },

    recent: async () => (await store.recent.get(RECENT_KEY)).value ?? emptyRecentLists(),
  };
}

type Viewing = "screen" | "attach" | "viewer";

/** Passes screens and keys between a viewer and a terminal's host. It keeps nothing of them. */
export function viewing({ bus, replica }: Context): HandlersOf<Viewing> {
  function passOn<Name extends Viewing>(
    name: Name,
    request: RequestOf<Operations[Name]> & { host: string },
    as: string = name,
  ): Promise<ReplyOf<Operations[Name]>> {
    const { host } = request;
    return bus
      .request(hostSubject(host, as), operations[name], request, HOST_TIMEOUT_MS)
      .catch((error: unknown) => {
        throw error instanceof Unavailable ? new Unavailable(`host ${host} is silent`) : error;
      });
  }
  return {
    screen: (request) => passOn("screen", request),
    async attach(request) {
      const { caller, session: target } = request;
      if (caller !== null && target !== null) {
        const session = await replica.resolve(target, caller);
        // Keys that reach an agent answer its dialogs and pass for the user's own words.
        if (!isCommand(session) || !isInChargeOf(caller, session)) {
          throw new Refusal(
            `Only a person may attach to ${nameOf(session)}. Use \`bestir screen\` or \`bestir send\`.`,
          );
        }
      }
      return passOn("attach", request);
    },
    viewer: (request) => passOn("viewer", request, viewerOperationName(request.viewer)),
  };
}
