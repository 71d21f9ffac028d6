import type { Bus, Replica } from "@bestir/bus";
import type { Home } from "@bestir/machine";
import type { DeskOperations, Handlers } from "@bestir/protocol";
import type { Router } from "../router.ts";
import type { Sightings } from "../sightings.ts";
import type { TokenMeter } from "../token-meter.ts";

/** What the handlers of requests work with. */
export interface DeskParts {
  readonly bus: Bus;
  readonly home: Home;
  readonly replica: Replica;
  readonly router: Router;
  readonly sightings: Sightings;
  readonly meter: TokenMeter;
}

export type Desk<Name extends keyof DeskOperations> = Pick<Handlers<DeskOperations>, Name>;
