// The public wire format: what is stored, what is sent, and the limits on both. `entries.ts` has the
// log's entries, `terminal.ts` what hosts observe, and `operations/` all that can be asked of a fleet.
// Each schema that is exported here is published in schema.json, and so stays for good.

export {
  APPROVAL_LENGTH_MAX,
  ApprovalEntry,
  ApprovalKind,
  ApprovalPart,
  AskedApproval,
  ClosingEntry,
  Decision,
  DecisionEntry,
} from "./approvals.ts";
export { CHANGES_HEARTBEAT_MS, Change, ChangeCursor, StreamPlaces } from "./changes.ts";
export {
  CHECK_FORMS,
  CHECK_OUTPUT_LENGTH_MAX,
  type Check,
  CheckResult,
  Checks,
  Finding,
  hintConcernsCheck,
  isAboutChild,
  parseCheck,
} from "./checks.ts";
export { Claim, checksClaimId } from "./claim.ts";
export { Cost, CostView } from "./cost.ts";
export {
  AbortEntry,
  AnswerEntry,
  AttemptEntry,
  CheckEntry,
  DenialEntry,
  DismissEntry,
  DispatchEntry,
  DropEntry,
  Entry,
  type EntryHeader,
  ExitEntry,
  entrySubject,
  FaultEntry,
  HoldUpEntry,
  isHostsToWrite,
  MessageEntry,
  MissEntry,
  OutcomeEntry,
  ReceiptEntry,
  RetryEntry,
  SettleEntry,
  StallEntry,
  StartEntry,
  SweepEntry,
  UnblockEntry,
  VerdictEntry,
  Via,
  WaitEntry,
} from "./entries.ts";
export { AddedVariables, isReservedVariable, isSessionVariable } from "./environment.ts";
export {
  Failed,
  ifUnavailable,
  isOutOfSpace,
  messageOf,
  NotFound,
  Refusal,
  Unavailable,
} from "./errors.ts";
export { FORMAT_VERSION, newerFormatIn, withUnknownFields } from "./format.ts";
export { GITHUB_HINT_NAMES_MAX, GitHubHint } from "./github.ts";
export { HALT_KEY, Halt, HaltMode, haltModeOf } from "./halt.ts";
export {
  HOST_KEY_PREFIX,
  HOST_TERMS_SIZE_MAX_BYTES,
  HOSTS_MAX,
  HostRecord,
  HostView,
  Invitation,
  KeyId,
  NewHostName,
} from "./hosts.ts";
export {
  ALL_HOSTS,
  EntryId,
  HostList,
  HostName,
  holdsAnId,
  hostNameFrom,
  ID_LENGTH,
  ItemId,
  idFromBytes,
  Labels,
  SessionId,
  TerminalId,
} from "./ids.ts";
export {
  Alert,
  AlertKind,
  AnswerText,
  CHOICE_LENGTH_MAX,
  INBOX_PAGE_ROWS_MAX,
  InboxEntry,
  InboxKind,
  QUESTION_LENGTH_MAX,
  QUESTION_TIMEOUT_DEFAULT_MS,
  Question,
  QuestionView,
} from "./inbox.ts";
export {
  CandidateEntry,
  DIFF_LENGTH_MAX,
  Issue,
  LandedEntry,
  PullRequestEntry,
  RETRIES_MAX,
  RepositoryDefaults,
  ReviewEntry,
  SubmissionEntry,
  Target,
} from "./landing.ts";
export {
  encodedSize,
  NAME_LENGTH_MAX,
  PAGE_ROWS_MAX,
  PLAN_PARALLEL_DEFAULT,
  PLAN_SIZE_MAX_BYTES,
  PLAN_TASKS_MAX,
  PROMPT_SIZE_MAX_BYTES,
  REPORT_SIZE_MAX_BYTES,
} from "./limits.ts";
export {
  ARCHIVE_MARK_SIZE_MAX_BYTES,
  ArchivedGroup,
  ArchivedSession,
  ArchiveMark,
  archiveKey,
  archiveMarkSubject,
  ListedSession,
  ListedWake,
  RETIRED_SESSIONS_MAX,
  Retirement,
  retirementSubject,
} from "./marks.ts";
export {
  type Declaration,
  extrasOf,
  inputOf,
  isGenerated,
  type JoinedHostRule,
  Key,
  outputOf,
  type RouterOperation,
  strictly,
} from "./operations/declaration.ts";
export {
  HOLD_MAX_MS,
  ObservingNotice,
  producerOperations,
  type RunnerOperations,
  runnerOperations,
  SnapshotRequest,
} from "./operations/host-services.ts";
export {
  declarations,
  type Operations,
  operations,
  type RouterOperations,
  type RouterReply,
  type RouterRequest,
  routerOperation,
  routerOperations,
} from "./operations/index.ts";
export { Digest } from "./operations/queries.ts";
export {
  RELAY_WAIT_MS,
  RelayedMessage,
  type RelayOperations,
  relayOperations,
} from "./operations/relay.ts";
export { IfBusy } from "./operations/sessions.ts";
export { DiffPage, DiffQuery, LogPage, LogQuery, LogRow, PAGE_LENGTH_MAX } from "./pages.ts";
export {
  PROBE_TIMEOUT_MS,
  ProbeResult,
  Progress,
  ProgressState,
  pingOperation,
  type SelfReport,
} from "./progress.ts";
export {
  Command,
  Fence,
  ProcessExit,
  PTY_PROTOCOL_VERSION,
  PtyEvent,
  type PtyOperations,
  PtyReply,
  PtyRequest,
  ptyOperations,
  ShellStatus,
  TerminalInfo,
  TerminalSize,
} from "./pty.ts";
export { LimitName, OutcomeKind, ReportEntry, ReportKind } from "./report.ts";
export {
  Answer,
  allPages,
  answer,
  answerToError,
  Cursor,
  firstIssue,
  type Handlers,
  type Operation,
  type Page,
  pageByPlace,
  pageOf,
  type ReplyOf,
  type RequestOf,
  replyIn,
  tooLarge,
} from "./requests.ts";
export {
  Cadence,
  SCHEDULE_KEY_PREFIX,
  SCHEDULES_MAX,
  Schedule,
  SchedulePlan,
  ScheduleRequest,
  ScheduleRow,
  ScheduleView,
  StoredSchedule,
} from "./schedule.ts";
export {
  DEFAULT_GRANT,
  Gate,
  Grant,
  PlanTask,
  SessionSpec,
  StoredPlan,
  Subscription,
} from "./session-spec.ts";
export {
  EFFECTS_PER_PAGE_MAX,
  SessionFacts,
  StatsView,
  TokenCounts,
  type TokenSum,
  Tokens,
  WakeEffect,
  WakeFacts,
} from "./stats.ts";
export {
  bucketKey,
  hostSubject,
  joinedRequestSubject,
  pingSubject,
  replyPrefix,
  requestSubject,
  terminalSubject,
  wakeSubject,
} from "./subjects.ts";
export {
  AgentIdentity,
  AgentInfo,
  AgentMemory,
  CHECK_RUNS_MAX,
  CheckOutcome,
  COMMAND_LENGTH_MAX,
  Foreground,
  FRAME_EVENTS_MAX,
  FrameCursor,
  GitInfo,
  Known,
  LABEL_LENGTH_MAX,
  PATH_LENGTH_MAX,
  PrResult,
  type PullRequest,
  RecentLists,
  RestoreRecord,
  RestoreTarget,
  TERMINAL_FORMAT_VERSION,
  TerminalEnd,
  TerminalEvent,
  TerminalFrame,
  TerminalSnapshot,
  TerminalState,
  TYPED_LINE_LENGTH_MAX,
} from "./terminal.ts";
export {
  AttachEnd,
  SETTLE_WAIT_MAX_MS,
  TerminalAction,
  TerminalPlace,
  TerminalView,
  VIEWER_WAIT_MS,
  ViewerAction,
  viewerOperationName,
} from "./terminal-control.ts";
export { DEFAULT_EXITS, Exits, Terms } from "./terms.ts";
export {
  Explanation,
  Handout,
  ItemView,
  MessageView,
  OutcomeView,
  SessionDetail,
  SessionStatus,
  SessionView,
  SetAside,
  WaitView,
  WakeView,
} from "./views.ts";
export {
  Checkout,
  describeCondition,
  WAIT_HELP,
  WAIT_KIND_NAMES,
  WAIT_KINDS,
  WAIT_TIMEOUT_DEFAULT_MS,
  WAIT_TIMEOUT_MAX_MS,
  WaitCondition,
  type WaitKindName,
  WaitRequest,
  WaitTimeout,
  waitForm,
  withAbsolutePaths,
} from "./waits.ts";
export { Wake, WakeKind, WakeState } from "./wake.ts";
export { WORKTREE_NEWS_LENGTH_MAX, Worktree, WorktreeNews, WorktreeRequest } from "./worktree.ts";
