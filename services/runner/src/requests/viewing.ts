import type { Bus } from "@bestir/bus";
import { PtyClient, SessionFiles } from "@bestir/machine";
import {
  hostSubject,
  operations,
  Refusal,
  type TerminalInfo,
  type TerminalPlace,
  type TerminalSize,
  viewerOperationName,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { refuseIfNotOwner } from "../terminals/plain-terminals.ts";
import { Viewer } from "./viewer.ts";

const VIEWERS_MAX = 100;

/** Shows this host's terminals to other hosts, until the function that it returns is called. */
export function serveViewing(bus: Bus, pty: PtyClient, { home, host }: ServiceContext): () => void {
  const { screen, attach, viewer } = operations;
  const viewers = new Map<string, Viewer>();

  /** Whoever may see one session must not reach another terminal by naming it beside that session. */
  function terminalAt({ session, terminal }: TerminalPlace): TerminalInfo | null {
    const info = pty.terminals.get(terminal ?? "");
    return info !== undefined && (session === null || info.session?.id === session) ? info : null;
  }

  async function open(
    id: string,
    terminal: TerminalInfo,
    size: TerminalSize | null,
  ): Promise<Viewer> {
    const own = await PtyClient.connect(home);
    const opened = new Viewer(own, terminal, size, () => {
      viewers.delete(id);
      stopServing();
    });
    viewers.set(id, opened);
    const stopServing = bus.serve({ viewer }, () => hostSubject(host, viewerOperationName(id)), {
      viewer: ({ action }) => opened.act(action),
    });
    return opened;
  }

  bus.serve({ screen, attach }, (operation) => hostSubject(host, operation), {
    async screen(place) {
      const info = terminalAt(place);
      if (info !== null) {
        const { text } = await pty.call("screen", { terminal: info.id });
        return { text, live: info.exit === null };
      }
      const text = place.session && (await new SessionFiles(home, place.session).lastScreen());
      return text === null ? null : { text, live: false };
    },

    async attach({ viewer: id, size, caller, ...place }) {
      const info = terminalAt(place);
      if (info === null) throw new Refusal("That terminal has ended. `bestir screen` shows how.");
      // The wake-router has judged a request that names a session.
      if (place.session === null) await refuseIfNotOwner(home, info.id, caller);
      if (!viewers.has(id) && viewers.size >= VIEWERS_MAX) {
        throw new Refusal(`Host ${host} has its limit of ${VIEWERS_MAX} viewers. Detach one.`);
      }
      await (viewers.get(id) ?? (await open(id, info, size))).attached();
      return {};
    },
  });

  return () => {
    for (const one of viewers.values()) one.leave();
  };
}
