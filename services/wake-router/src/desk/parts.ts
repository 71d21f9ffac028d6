import type { Bus, Replica } from "@bestir/bus";
import type { Home } from "@bestir/host";
import type { DeskOperations, Handlers } from "@bestir/protocol";
import type { Router } from "../router.ts";
import type { Sightings } from "../sightings.ts";

/** What the handlers of requests work with. */
export interface DeskParts {
  readonly bus: Bus;
  readonly home: Home;
  readonly replica: Replica;
  readonly router: Router;
  readonly sightings: Sightings;
}

export type Desk<Name extends keyof DeskOperations> = Pick<Handlers<DeskOperations>, Name>;
