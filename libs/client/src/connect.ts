import { wholePath } from "@bestir/machine";
import { Client } from "./client.ts";
import { optionsNamed, warnOfUnknown, warnOfUnknownOptions } from "./methods.ts";
import { needsStart } from "./stack/members.ts";

export interface ConnectOptions {
  /** The fleet's folder. By default `$BESTIR_HOME`, or else `~/.bestir`. */
  readonly home?: string;
  /** The id of a pull session to speak for. By default, the session that this process runs in. */
  readonly session?: string;
  /** Read in place of `process.env`. What the client starts on this host inherits it. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Whether a call that creates something starts the stack if that is down. By default it does. */
  readonly start?: boolean;
}

/**
 * A client of the fleet that the `bestir` command would reach from here. It joins the bus at its
 * first request, and again after any loss. Close it, or it keeps the process alive.
 */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  warnOfUnknown("connect", options, optionsNamed(["home", "session", "env", "start"]));
  const { home, session, start = true } = options;
  const env = { ...(options.env ?? process.env) };
  if (home !== undefined) env.BESTIR_HOME = wholePath(home);
  if (session !== undefined) env.BESTIR_SESSION = session;

  const startIfNeeded = async (): Promise<void> => {
    if (await needsStart(client.home, env)) await client.stack.autostart();
  };
  const client: Client = new Client({ env, start: start ? startIfNeeded : undefined });
  warnOfUnknownOptions(client);
  await client.caller();
  return client;
}
