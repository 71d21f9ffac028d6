// Reading and joining terminals: through pty-host on this host, and through the services on another.
import { labelOf, listOf } from "@bestir/core";
import {
  type Attachment,
  type AttachOptions,
  attachHere,
  newId,
  PtyClient,
  SessionFiles,
} from "@bestir/machine";
import {
  type AttachEnd,
  ifUnavailable,
  Refusal,
  type SessionDetail,
  type TerminalInfo,
  type TerminalPlace,
  Unavailable,
  type ViewerAction,
} from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import type { Connection } from "./connection.ts";
import { untilSession } from "./waiting.ts";

/** Long enough for a wake-router to be replaced. Keys that are older still are better lost. */
const PATIENCE_MS = 8_000;
/** In base64 it is well inside a bus message. */
const INPUT_SIZE_MAX_BYTES = 256 * 1024;

export type { AttachEnd, Attachment, AttachOptions };

export interface Screen {
  readonly text: string;
  /** False if it is the last screen of a process that has ended. */
  readonly live: boolean;
}

export async function readScreen(connection: Connection, target: string): Promise<Screen> {
  const pty = await ptyHostOf(connection);
  try {
    for (;;) {
      const found = await findTerminal(connection, pty, target);
      if (found.is === "elsewhere") {
        const asking = connection.ask("screen", found.place, PATIENCE_MS);
        const screen = await asking.catch(outOfReach(found.place));
        if (screen !== null) return screen;
        throw found.session
          ? neverRan(found.session)
          : new Refusal("That terminal has been closed.");
      }
      if (found.is === "parked") {
        const text = await new SessionFiles(connection.home, found.session.id).lastScreen();
        if (text !== null) return { text, live: false };
        throw neverRan(found.session);
      }
      const { id: terminal, exit } = found.terminal;
      const reply = await found.pty.call("screen", { terminal }).catch((error: unknown) => {
        // It was released in the meantime, so its last screen has been saved.
        if (found.pty.terminals.has(terminal)) throw error;
      });
      if (reply !== undefined) return { text: reply.text, live: exit === null };
    }
  } finally {
    pty?.close();
  }
}

export async function attach(
  connection: Connection,
  target: string,
  options: AttachOptions,
): Promise<Attachment> {
  const caller = await connection.caller();
  // A session goes by way of the services even on this host, since they know what is its own.
  const pty = caller === null ? await ptyHostOf(connection) : null;
  try {
    const found = await findTerminal(connection, pty, target);
    if (found.is === "parked") throw noProcess(found.session);
    if (found.is === "elsewhere") {
      pty?.close();
      if (found.session?.terminal === null) throw noProcess(found.session);
      return await attachElsewhere(connection, found.place, caller, options);
    }
    return await attachHere(found.pty, found.terminal, options);
  } catch (error) {
    pty?.close();
    throw error;
  }
}

/** Null where none runs, as beside a gateway that is no host. */
function ptyHostOf({ home }: Connection): Promise<PtyClient | null> {
  return PtyClient.connect(home).catch(ifUnavailable(null));
}

function neverRan({ name, id }: SessionDetail): Refusal {
  return new Refusal(`${labelOf(name, id)} has had no terminal. See \`bestir show\`.`);
}

function noProcess({ name, id, status }: SessionDetail): Refusal {
  return new Refusal(
    `${labelOf(name, id)} is ${status} and has no process. \`bestir screen\` shows its last screen, and \`bestir send\` resumes it.`,
  );
}

const LAUNCH_WAIT_MS = 15_000;

/** A terminal on this host, a session here that has none, or where to ask about either. */
type Found =
  | { is: "here"; pty: PtyClient; terminal: TerminalInfo }
  | { is: "parked"; session: SessionDetail }
  | { is: "elsewhere"; place: TerminalPlace; session: SessionDetail | null };

/** Finds the terminal that an ID stands for. One on this host is found while the bus is down too. */
async function findTerminal(
  connection: Connection,
  pty: PtyClient | null,
  id: string,
): Promise<Found> {
  const here = await connection.home.hostName();
  if (pty !== null) {
    const exact = pty.terminals.get(id.startsWith(`${here}.`) ? id.slice(here.length + 1) : id);
    if (exact !== undefined) return { is: "here", pty, terminal: exact };
    const plain = [...pty.terminals.values()].filter(
      (terminal) => terminal.shell !== undefined && id !== "" && terminal.id.startsWith(id),
    );
    if (plain.length > 0) return chooseAmong(connection, pty, id, plain);
  }
  try {
    return await findSession(connection, pty, id);
  } catch (error) {
    const view =
      error instanceof Refusal && id !== ""
        ? await connection.call("terminal", { target: id })
        : null;
    if (view === null) throw error;
    const terminal = view.host === here ? pty?.terminals.get(view.id) : undefined;
    if (pty && terminal) return { is: "here", pty, terminal };
    const place = { host: view.host, session: view.session?.id ?? null, terminal: view.id };
    return { is: "elsewhere", place, session: null };
  }
}

/** A session's name comes before the start of a terminal's id. The start of its id is a tie. */
async function chooseAmong(
  connection: Connection,
  pty: PtyClient,
  id: string,
  plain: TerminalInfo[],
): Promise<Found> {
  const session = await connection.call("show", { target: id }).catch((error: unknown) => {
    if (error instanceof Refusal || error instanceof Unavailable) return null;
    throw error;
  });
  if (session?.name === id) return findSession(connection, pty, id);
  const [terminal, ...others] = plain;
  if (terminal !== undefined && others.length === 0 && session === null)
    return { is: "here", pty, terminal };
  const names = plain.map((each) => `terminal ${each.id}`);
  if (session !== null) names.unshift(labelOf(session.name, session.id));
  throw new Refusal(`"${id}" could be ${listOf(names)}. Use the whole id.`);
}

async function findSession(
  connection: Connection,
  pty: PtyClient | null,
  id: string,
): Promise<Found> {
  try {
    const launched = ({ status, pid }: SessionDetail): boolean =>
      pid !== null || (status !== "queued" && status !== "starting");
    const session = await untilSession(connection, id, launched, LAUNCH_WAIT_MS);
    if (pty === null || session.host !== (await connection.home.hostName())) {
      const place = { host: session.host, session: session.id, terminal: session.terminal };
      return { is: "elsewhere", place, session };
    }
    const terminal = pty.terminals.get(session.terminal ?? "");
    return terminal === undefined ? { is: "parked", session } : { is: "here", pty, terminal };
  } catch (error) {
    if (!(error instanceof Unavailable) || pty === null) throw error;
    const [terminal, ...others] = [...pty.terminals.values()].filter(
      ({ session }) => session?.name === id || session?.id.startsWith(id),
    );
    if (terminal === undefined || others.length > 0) throw error;
    return { is: "here", pty, terminal };
  }
}

/** Joins a terminal on another host, by way of the wake-router and that host's runner. */
async function attachElsewhere(
  connection: Connection,
  place: TerminalPlace,
  caller: string | null,
  { size, onOutput }: AttachOptions,
): Promise<Attachment> {
  const viewer = newId();
  await connection
    .ask("attach", { ...place, caller, viewer, size }, PATIENCE_MS)
    .catch(outOfReach(place));

  let isOver = false;
  let end: (how: AttachEnd) => void = () => {};
  const ended = new Promise<AttachEnd>((resolve) => {
    end = (how) => {
      isOver = true;
      resolve(how);
    };
  });
  const act = (action: ViewerAction, patienceMs: number = PATIENCE_MS) =>
    connection.ask("viewer", { ...place, viewer, action }, patienceMs);

  const readOn = async (): Promise<void> => {
    for (let after = 0; !isOver; ) {
      const reply = await act({ do: "read", after });
      if (reply.output !== "" && !isOver) onOutput(reply.output);
      after += reply.output.length;
      if (reply.end !== null) end(reply.end);
    }
  };
  readOn().catch(() => end("lost"));

  // One at a time, so that keys keep their order. Those typed meanwhile travel together.
  const queue = new SerialQueues();
  const inTurn = (send: () => Promise<unknown>): Promise<void> =>
    queue.run(viewer, async () => {
      if (!isOver) await send().catch(() => end("lost"));
    });
  let typed = Buffer.alloc(0);
  let inputs = 0;
  const sendTyped = async (): Promise<void> => {
    while (typed.length > 0 && !isOver) {
      const data = typed.subarray(0, INPUT_SIZE_MAX_BYTES).toString("base64");
      typed = typed.subarray(INPUT_SIZE_MAX_BYTES);
      await act({ do: "input", after: inputs++, data });
    }
  };

  return {
    ended,
    input(keys) {
      typed = Buffer.concat([typed, Buffer.from(keys)]);
      return inTurn(sendTyped);
    },
    resize: (to) => inTurn(() => act({ do: "resize", size: to })),
    // A host that does not hear of it lets the viewer go when its reads stop.
    detach: () =>
      void inTurn(() => act({ do: "detach" }, 0).catch(() => {})).then(() => end("detached")),
  };
}

function outOfReach({ host }: TerminalPlace): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Unavailable)) throw error;
    throw new Refusal(
      `Cannot reach that terminal: ${error.message}. Run \`bestir status\` on ${host}.`,
    );
  };
}
