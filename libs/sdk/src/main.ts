// All that `import ... from "bestir"` gives. A name that is added here stays for good.
export type {
  Abortable,
  AdoptOptions,
  AttachEnd,
  Attachment,
  AttachOptions,
  Client,
  ConnectOptions,
  Dispatched,
  FleetEvent,
  FollowOptions,
  OpenOptions,
  Planned,
  PlanOptions,
  ReportResult,
  RunOptions,
  ScheduleOptions,
  Screen,
  StackStatus,
  WaitOptions,
} from "@bestir/client";
export { connect } from "@bestir/client";
export type { Stats } from "@bestir/core";
export type {
  Change,
  Explanation,
  Handout,
  HostView,
  InboxEntry,
  OutcomeKind,
  QuestionView,
  ReportKind,
  ScheduleView,
  SessionDetail,
  SessionStatus,
  SessionView,
  TerminalView,
  WaitRequest,
  WaitView,
  WakeView,
} from "@bestir/protocol";
export { NotFound, Refusal, Unavailable } from "@bestir/protocol";
