import { labelOf } from "@bestir/core";
import {
  type Attachment,
  type AttachOptions,
  attachHere,
  PtyClient,
  SessionFiles,
} from "@bestir/machine";
import { type AttachEnd, Refusal, type SessionDetail, Unavailable } from "@bestir/protocol";
import type { Client } from "./client.ts";
import type { Desk } from "./desk.ts";
import { findTerminal } from "./find-terminal.ts";
import { attachElsewhere, readScreenElsewhere } from "./remote-terminal.ts";

export type { AttachEnd, Attachment, AttachOptions };

export interface Screen {
  readonly text: string;
  /** False if it is the last screen of a process that has ended. */
  readonly live: boolean;
}

export async function readScreen(client: Client, desk: Desk, target: string): Promise<Screen> {
  const pty = await ptyHostOf(client);
  try {
    for (;;) {
      const found = await findTerminal(client, pty, target);
      if (found.is === "elsewhere") {
        const screen = await readScreenElsewhere(desk, found.place);
        if (screen !== null) return screen;
        throw found.session
          ? neverRan(found.session)
          : new Refusal("That terminal has been closed.");
      }
      if (found.is === "parked") {
        const text = await new SessionFiles(client.home, found.session.id).lastScreen();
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
  client: Client,
  desk: Desk,
  target: string,
  options: AttachOptions,
): Promise<Attachment> {
  const caller = await client.caller();
  // A session goes by way of the services even on this host, since they know what is its own.
  const pty = caller === null ? await ptyHostOf(client) : null;
  try {
    const found = await findTerminal(client, pty, target);
    if (found.is === "parked") throw noProcess(found.session);
    if (found.is === "elsewhere") {
      pty?.close();
      if (found.session?.terminal === null) throw noProcess(found.session);
      return await attachElsewhere(desk, found.place, caller, options);
    }
    return await attachHere(found.pty, found.terminal, options);
  } catch (error) {
    pty?.close();
    throw error;
  }
}

/** Null where none runs, as beside a gateway that is no host. */
function ptyHostOf({ home }: Client): Promise<PtyClient | null> {
  return PtyClient.connect(home).catch((error: unknown) =>
    error instanceof Unavailable ? null : Promise.reject(error),
  );
}

function neverRan({ name, id }: SessionDetail): Refusal {
  return new Refusal(`${labelOf(name, id)} has had no terminal. See \`bestir show\`.`);
}

function noProcess({ name, id, status }: SessionDetail): Refusal {
  return new Refusal(
    `${labelOf(name, id)} is ${status} and has no process. \`bestir screen\` shows its last screen, and \`bestir send\` resumes it.`,
  );
}
