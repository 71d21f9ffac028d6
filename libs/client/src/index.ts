// The one client behind the command line, the SDK, HTTP and MCP. Start at `client.ts`. Its plainer
// methods are made from the protocol's declarations by `methods.ts`, and all go through `connection.ts`.

export { Client, type ConnectOptions, connect, type WaitOptions } from "./client.ts";
export type { ClientOptions } from "./connection.ts";
export type { AdoptOptions, Dispatched, RunOptions } from "./dispatch.ts";
export type { FleetEvent, FollowOptions } from "./events.ts";
export type { HostTerms } from "./hosts.ts";
export { invoke } from "./methods.ts";
export type { Planned, PlanOptions } from "./plan.ts";
export type { ReportResult } from "./report.ts";
export type { ScheduleOptions } from "./schedules.ts";
export type { AttachEnd, Attachment, AttachOptions, Screen } from "./screens.ts";
export {
  BUS_SERVICES,
  busAnswers,
  type Member,
  membersOf,
  missingServices,
  needsStart,
  otherNamespace,
  processesOf,
  ptyHostAnswers,
  runningServices,
  STACK,
} from "./stack/members.ts";
export { isKeptUp, readOutages, setKeptUp, writeOutages } from "./stack/outages.ts";
export { stopIdlePtyHost, stopServices, stopStack } from "./stack/stack.ts";
export { isOtherBuild, NEED_PTY_HOST, type StackStatus } from "./stack/status.ts";
export type { OpenOptions } from "./terminals.ts";
export type { Abortable } from "./waiting.ts";
