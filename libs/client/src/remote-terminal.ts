import { type Attachment, type AttachOptions, newId } from "@bestir/machine";
import {
  type AttachEnd,
  type Operations,
  Refusal,
  type ReplyOf,
  type TerminalPlace,
  Unavailable,
  type ViewerAction,
} from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import type { Connection } from "./connection.ts";

/** Long enough for a wake-router to be replaced. Keys that are older still are better lost. */
const PATIENCE_MS = 8_000;
/** In base64 it is well inside a bus message. */
const INPUT_SIZE_MAX_BYTES = 256 * 1024;

export function readScreenElsewhere(
  connection: Connection,
  place: TerminalPlace,
): Promise<ReplyOf<Operations["screen"]>> {
  return connection.ask("screen", place, PATIENCE_MS).catch(outOfReach(place));
}

/** Joins a terminal on another host, by way of the wake-router and that host's runner. */
export async function attachElsewhere(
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
