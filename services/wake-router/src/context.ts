import type { Bus, Replica } from "@bestir/bus";
import type { Handlers, RouterOperations, RouterRequest } from "@bestir/protocol";
import type { SerialQueues, ServiceContext, SleepLog } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import type { Router } from "./routing/router.ts";
import type { SpendingMeter } from "./routing/spending-meter.ts";

/** What every job of the wake-router works with. It lasts as long as one connection to the bus. */
export interface Context extends ServiceContext {
  readonly bus: Bus;
  readonly replica: Replica;
  readonly router: Router;
  readonly meter: SpendingMeter;
  readonly clock: SleepLog;
  readonly retention: Pick<Settings, "retentionMs" | "archiveAbove" | "archiveAfterMs">;
  /** Pruning and archiving take turns, since each one's mark would undo the other's decision. */
  readonly markTurns: SerialQueues;
}

export type HandlersOf<Name extends keyof RouterOperations> = Pick<
  Handlers<RouterOperations>,
  Name
>;

export type Dispatch = RouterRequest<"dispatch">;
