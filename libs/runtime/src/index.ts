// What every service needs: starting and stopping, logs, health checks, metrics, and the loop that
// retries work until it is done. Start at `service.ts`, then `reconciler.ts`.

export { lookUntil, pause, whenAborted } from "./aborted.ts";
export { rotateLogs } from "./log-files.ts";
export { Meters, type Sample } from "./monitor/meters.ts";
export { HURRIED_GAP_MS, PollTimer } from "./poll-timer.ts";
export { Reconciler } from "./reconciler.ts";
export { SerialQueues, sharingReads } from "./serial.ts";
export {
  type Logger,
  runServices,
  type Service,
  type ServiceContext,
  serviceMain,
} from "./service.ts";
export { SleepLog } from "./sleep-log.ts";
export type { Reading } from "./vitals.ts";
