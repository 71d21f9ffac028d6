import { EventEmitter, once } from "node:events";
import { type Attachment, attachHere, PtyClient, SessionFiles } from "@bestir/machine";
import {
  type AttachEnd,
  hostSubject,
  operations,
  Refusal,
  type ReplyOf,
  type TerminalInfo,
  type TerminalPlace,
  type TerminalSize,
  VIEWER_WAIT_MS,
  type ViewerAction,
  viewerOperationName,
} from "@bestir/protocol";
import type { RunnerParts } from "../parts.ts";
import { refuseIfNotOwner } from "../terminals/plain-terminals.ts";

const VIEWERS_MAX = 100;
/** A viewer that has asked nothing for this long has gone, and no longer counts as a person. */
const SILENCE_MAX_MS = 15_000;
/** How far a viewer may fall behind. */
const BACKLOG_LENGTH_MAX = 8 * 1024 * 1024;
/** JSON spends up to six bytes on a character, and the reply must fit a bus message. */
const OUTPUT_LENGTH_MAX = 128 * 1024;

/** Shows this host's terminals to other hosts, until the function that it returns is called. */
export function serveViewing({ context, bus, pty }: RunnerParts): () => void {
  const { home, host } = context;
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
      await (viewers.get(id) ?? (await open(id, info, size))).attachment;
      return {};
    },
  });

  return () => {
    for (const one of viewers.values()) one.leave();
  };
}

type Reply = ReplyOf<typeof operations.viewer>;

/** Attaches to a terminal for a viewer on another host, and buffers output until that viewer has read it. */
class Viewer {
  readonly #news = new EventEmitter();
  readonly attachment: Promise<Attachment>;
  readonly #silence: NodeJS.Timeout;
  #backlog = "";
  /** How many characters came before the backlog. */
  #delivered = 0;
  #inputs = 0;
  #end: AttachEnd | null = null;

  /** `onGone` is called once nothing more will be asked. */
  constructor(
    pty: PtyClient,
    terminal: TerminalInfo,
    size: TerminalSize | null,
    onGone: () => void,
  ) {
    this.attachment = attachHere(pty, terminal, { size, onOutput: (data) => this.#keep(data) });
    this.attachment
      .then(({ ended }) => ended)
      .then(
        (how) => this.#stop(how),
        () => pty.close(),
      );
    this.#silence = setTimeout(() => {
      this.leave();
      onGone();
    }, SILENCE_MAX_MS).unref();
  }

  async act(action: ViewerAction): Promise<Reply> {
    this.#silence.refresh();
    const attachment = await this.attachment;
    if (action.do === "read") return this.#read(action.after);
    if (action.do === "detach") this.leave();
    if (action.do === "resize") await attachment.resize(action.size);
    if (action.do === "input" && action.after === this.#inputs) {
      this.#inputs++;
      await attachment.input(Buffer.from(action.data, "base64"));
    }
    return { output: "", end: null };
  }

  leave(): void {
    this.#stop("detached");
  }

  async #read(after: number): Promise<Reply> {
    this.#backlog = this.#backlog.slice(Math.max(after - this.#delivered, 0));
    this.#delivered = Math.max(after, this.#delivered);
    if (this.#backlog === "" && this.#end === null) {
      await once(this.#news, "news", { signal: AbortSignal.timeout(VIEWER_WAIT_MS) }).catch(
        () => {},
      );
    }
    // Half of a surrogate pair would be shown as a wrong character.
    const output = this.#backlog.slice(0, OUTPUT_LENGTH_MAX).replace(/[\ud800-\udbff]$/, "");
    return { output, end: output === this.#backlog ? this.#end : null };
  }

  #keep(data: string): void {
    if (this.#backlog.length > BACKLOG_LENGTH_MAX) this.#stop("behind");
    if (this.#end === null) this.#backlog += data;
    this.#news.emit("news");
  }

  #stop(how: AttachEnd): void {
    this.#end ??= how;
    this.#news.emit("news");
    this.attachment.then(
      (attachment) => attachment.detach(),
      () => {},
    );
  }
}
