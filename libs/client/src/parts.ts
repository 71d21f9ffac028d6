import type { Home } from "@bestir/machine";
import type { Desk } from "./desk.ts";

/** What the pieces of one client share. */
export interface ClientParts {
  readonly desk: Desk;
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  /** Whether the work that it starts on this host inherits `env`. */
  readonly passesEnvironment: boolean;
  /** The session that this process runs in, or null for a person. */
  readonly caller: () => Promise<string | null>;
  /** Makes sure that the stack is up, if this client may. */
  readonly start: (() => Promise<void>) | undefined;
}
