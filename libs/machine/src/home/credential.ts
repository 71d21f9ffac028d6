import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { FORMAT_VERSION, Refusal, SessionId, TerminalId } from "@bestir/protocol";
import * as z from "zod";
import { readJson, writeJson } from "../files/files.ts";
import type { Home } from "./home.ts";
import { SessionFiles } from "./session-files.ts";

const SECRET_SIZE_BYTES = 16;

/** What a hosted session finds in `BESTIR_CREDENTIAL`. */
export function newCredential(session: string): string {
  return `${session}.${randomBytes(SECRET_SIZE_BYTES).toString("hex")}`;
}

const Owner = z.looseObject({ v: z.literal(FORMAT_VERSION), session: SessionId });
const ownerPath = (home: Home, terminal: string): string =>
  join(home.terminal(terminal), "owner.json");

/** The session that opened a plain terminal, or null if a person did. */
export async function ownerOfTerminal(home: Home, terminal: string): Promise<string | null> {
  return (await readJson(ownerPath(home, terminal), Owner))?.session ?? null;
}

/** The note lasts through sleep and restore, since pty-host removes the folder only at a release. */
export function setOwnerOfTerminal(home: Home, terminal: string, session: string): Promise<void> {
  return writeJson(ownerPath(home, terminal), { v: FORMAT_VERSION, session });
}

/**
 * The session that a process speaks for, or null for a person. A credential settles it, or else the
 * terminal that the process runs in, so an agent cannot become another session, or a person, by
 * changing `BESTIR_SESSION`.
 */
export async function callerOf(home: Home, env: NodeJS.ProcessEnv): Promise<string | null> {
  const credential = env.BESTIR_CREDENTIAL || null;
  const named = env.BESTIR_SESSION || null;
  const terminal = TerminalId.safeParse(env.BESTIR_TERMINAL).data;
  const session =
    credential?.split(".")[0] ?? (terminal && (await ownerOfTerminal(home, terminal))) ?? named;
  if (session === null) return null;
  if (!SessionId.safeParse(session).success) {
    throw new Refusal("BESTIR_SESSION is not a session's id. Set it to one, or unset it.");
  }
  if (named !== null && named !== session) {
    throw new Refusal(`This process belongs to session ${session}, and cannot speak for another.`);
  }
  if (credential === null) return session;
  const issued = (await new SessionFiles(home, session).environment())?.BESTIR_CREDENTIAL;
  if (issued === credential) return session;
  throw new Refusal(`BESTIR_CREDENTIAL was not issued by ${home.root}. Check BESTIR_HOME.`);
}
