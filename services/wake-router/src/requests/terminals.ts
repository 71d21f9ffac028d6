import { RECENT_KEY, TerminalStore } from "@bestir/bus";
import {
  couldName,
  covers,
  emptyRecentLists,
  hostsOpenTo,
  nameOf,
  resolveSession,
  soleTerminal,
  terminalNameIn,
  terminalView,
} from "@bestir/core";
import {
  bucketKey,
  PAGE_ROWS_MAX,
  Refusal,
  type TerminalView,
  Unavailable,
} from "@bestir/protocol";
import { askHost, recordOf } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

/** Half of a bus message. One row stays below the other half, however many checks its PR has. */
const PAGE_SIZE_MAX_BYTES = 512 * 1024;

/** The requests about terminals. Reads come from the fold's state, and orders go to the host. */
export async function terminalRequests({
  bus,
  replica,
  router,
}: RequestContext): Promise<HandlersOf<"terminals" | "terminal" | "terminal-order" | "recent">> {
  const store = await TerminalStore.open(bus);

  /** By key, for each terminal that a session has had. */
  function owners(): Map<string, TerminalView["session"]> {
    return new Map(
      [...replica.ledger.sessions.values()].flatMap(({ id, host, spec, attempts }) =>
        attempts.map(({ entry }) => [bucketKey(host, entry.terminal), { id, name: spec.name }]),
      ),
    );
  }

  async function viewsOf(keys: readonly string[]): Promise<TerminalView[]> {
    const hosts = [...new Set(keys.map((key) => terminalNameIn(key).host))];
    const [folding, observing] = await Promise.all([
      bus.answers("fold"),
      Promise.all(hosts.map((host) => bus.answers("producer", host))),
    ]);
    const stored = await Promise.all(keys.map((key) => store.read(key)));
    await replica.catchUp();
    const sessions = owners();
    return keys.flatMap((key, index) => {
      const state = stored[index]?.value;
      if (!state || state.state === "closed") return [];
      const watched = folding && observing[hosts.indexOf(terminalNameIn(key).host)] === true;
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
