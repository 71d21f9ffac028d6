import type { Bus, Replica } from "@bestir/bus";
import type { Home } from "@bestir/machine";
import type { Handlers, RouterOperations, RouterRequest } from "@bestir/protocol";
import type { Router } from "../routing/router.ts";
import type { SpendingMeter } from "../routing/spending-meter.ts";
import type { AgentStates } from "./agent-states.ts";

/** What the handlers of requests work with. */
export interface RequestContext {
  readonly bus: Bus;
  readonly home: Home;
  readonly replica: Replica;
  readonly router: Router;
  readonly agentStates: AgentStates;
  readonly meter: SpendingMeter;
}

export type HandlersOf<Name extends keyof RouterOperations> = Pick<
  Handlers<RouterOperations>,
  Name
>;

export type Dispatch = RouterRequest<"dispatch">;
