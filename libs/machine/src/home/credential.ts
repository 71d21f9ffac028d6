import { randomBytes } from "node:crypto";
import { Refusal, SessionId } from "@bestir/protocol";
import type { Home } from "./home.ts";
import { SessionFiles } from "./session-files.ts";

const SECRET_SIZE_BYTES = 16;

/** What a hosted session finds in `BESTIR_CREDENTIAL`. */
export function newCredential(session: string): string {
  return `${session}.${randomBytes(SECRET_SIZE_BYTES).toString("hex")}`;
}

/**
 * The session that a process speaks for, or null for a person. A credential settles it, so an agent
 * cannot become another session, or a person, by changing `BESTIR_SESSION`.
 */
export async function callerOf(home: Home, env: NodeJS.ProcessEnv): Promise<string | null> {
  const credential = env.BESTIR_CREDENTIAL || null;
  const named = env.BESTIR_SESSION || null;
  const session = credential?.split(".")[0] ?? named;
  if (session === null) return null;
  if (!SessionId.safeParse(session).success) {
    throw new Refusal("BESTIR_SESSION is not a session's id. Set it to one, or unset it.");
  }
  if (credential === null) return session;
  if (named !== null && named !== session) {
    throw new Refusal(`This process belongs to session ${session}, and cannot speak for another.`);
  }
  const issued = (await new SessionFiles(home, session).environment())?.BESTIR_CREDENTIAL;
  if (issued === credential) return session;
  throw new Refusal(`BESTIR_CREDENTIAL was not issued by ${home.root}. Check BESTIR_HOME.`);
}
