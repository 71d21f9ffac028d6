// Every rule of Bestir, as a pure function: no I/O, no clock and no Node types. A service reads the
// logs into a `Ledger`, asks these functions what is due, and writes what they return.
//
// Start with ledger/state.ts, which is what the rules read. Then sessions/outcomes.ts decides each
// item, wakes/wakes.ts says who hears of it, and steps/next-step.ts is all that a runner does.
// simulation/ runs them together under seeded faults. Only what other packages use is listed here.

export {
  type AgentCommand,
  isSharedDaemon,
  recogniseAgentCommand,
} from "./awareness/agent-command.ts";
export { foldFrame, needsSnapshot, RECENCY_THROTTLE_MS } from "./awareness/fold.ts";
export {
  type Framed,
  type Framer,
  frameDelta,
  frameEnd,
  frameGap,
  frameSnapshot,
  startFramer,
} from "./awareness/framer.ts";
export { endedByShutdown, endOf, upkeepOf } from "./awareness/plain-terminal.ts";
export { emptyRecentLists, type RecentTouch, touchRecent } from "./awareness/recent.ts";
export {
  mostRecentTargetOf,
  nextRestoreRecord,
  restoreChanged,
  restoreTargetOf,
  resumeCommandFor,
  seedFromRestore,
} from "./awareness/restore.ts";
export { hasSettled, withoutAgent } from "./awareness/sense-agent.ts";
export { quoteWord } from "./awareness/shell-words.ts";
export {
  couldName,
  soleTerminal,
  terminalNameIn,
  terminalView,
} from "./awareness/terminal-view.ts";
export {
  CELL_LENGTH_MAX,
  describeAgent,
  describeForeground,
  describeGit,
  describePr,
  describeRunning,
  isAtDialog,
} from "./awareness/words.ts";
export { checksOf, describeResult, resultsFor, wasDecided } from "./checks/results.ts";
export { checksDue, exitFinding, nextRound, recheckDelayMs } from "./checks/rounds.ts";
export {
  type Ci,
  type CiResult,
  ciOf,
  ciStateOf,
  GITHUBS_OWN_EVENT,
  isFailure,
  isUnfinished,
} from "./github/ci.ts";
export {
  type BranchRef,
  graceMsFor,
  hintConcerns,
  type PullRequestDetails,
  type PullRequestHead,
  type PullRequestReading,
  pullRequestOfBranch,
  pullRequestView,
} from "./github/pull-request.ts";
export { confine, refuseCaller } from "./hosts/confinement.ts";
export {
  chooseHost,
  covers,
  hostsOpenTo,
  loadOfHosts,
  narrowed,
  unfinishedOn,
} from "./hosts/placement.ts";
export {
  requireValidKey,
  withArrival,
  withInvitation,
  withRemoval,
} from "./hosts/record.ts";
export { mayWrite, shareOf } from "./hosts/share.ts";
export {
  isLandingCheck,
  isNowhere,
  isReviewCheck,
  landedOf,
  landedRanges,
  pullRequestWish,
  targetName,
  targetOf,
  worktreeOf,
} from "./landing/gate.ts";
export {
  conflictKey,
  failuresPiece,
  hasChangesRequested,
  LOGS_SHOWN_MAX,
  newFailures,
  newsFinding,
  type Piece,
  type Remark,
  type Talk,
  talkPieces,
  toldNews,
} from "./landing/news.ts";
export { isForEndedWork, nextMergeStep, pullRequestText } from "./landing/pull-request.ts";
export {
  byAge,
  type Landing,
  landingDue,
  landingOf,
  mayRemoveWorktree,
  refuseOwnTarget,
} from "./landing/queue.ts";
export {
  approves,
  PERSON,
  resolveReview,
  reviewEntry,
  reviewerEntries,
  reviewFinding,
  reviewId,
  reviewView,
} from "./landing/review.ts";
export { type Group, isInMemory, NotInMemory, REPEAT } from "./ledger/archived.ts";
export { newToHost } from "./ledger/followers.ts";
export { Ledger, type Logged } from "./ledger/ledger.ts";
export {
  prunedRefusal,
  resolveSession,
  resolveWakeOrSession,
  sessionCalled,
} from "./ledger/reference.ts";
export {
  archivedGroup,
  closedGroups,
  type Linked,
  linksIn,
  listedSession,
  listedWake,
  messagesIn,
  nextToArchive,
  nextToRetire,
  prunableGroups,
  prunableTrees,
  type Tree,
} from "./ledger/retention.ts";
export {
  archivedGroups,
  groupsOutOfMemory,
  isOlderThan,
  outOfMemory,
  rowOf,
  type SessionRow,
} from "./ledger/rows.ts";
export { type Attempt, broughtConversation, headerFor, type Session } from "./ledger/state.ts";
export { type BudgetStanding, budgetStanding, hasBudget, type Spending } from "./limits/budgets.ts";
export {
  type Denial,
  denialEntry,
  denialOfChild,
  denialOfWork,
  grantFor,
  isInChargeOf,
} from "./limits/grants.ts";
export {
  abortAtLimit,
  abortEntry,
  abortForHalt,
  abortForLifetime,
  abortForSuccessor,
  awakeMs,
  lifetimeLeftMs,
  type Sleep,
} from "./limits/limits.ts";
export { admitted, type Slot, slotOf } from "./limits/slots.ts";
export {
  refuseCircle,
  refuseUnreachable,
  standingOf,
  worktreeAfter,
} from "./plans/dependencies.ts";
export { plannedIssues, refuseIssuesForShell, taskForIssue } from "./plans/issues.ts";
export { byPlaceInLine, isOverParallel, liveUnder } from "./plans/parallel.ts";
export { parallelOf, planEntries, planOver, tasksOf } from "./plans/plan.ts";
export { proposeDefaults } from "./plans/proposal.ts";
export { tryOf } from "./plans/retries.ts";
export { parseDollars, parseDuration, parseSince, parseTokens } from "./quantities.ts";
export { faultOfCadence } from "./schedules/cadence.ts";
export {
  afterEmptyTick,
  afterFailedStart,
  nextScheduleStep,
  scheduleView,
  withPlan,
} from "./schedules/schedule.ts";
export { adopteeIn, handoverOf } from "./sessions/adoption.ts";
export {
  approvalView,
  decisionEntry,
  decisionsOf,
  fateOf,
  openApprovals,
  refusalOfDecision,
  refuseReason,
  resolveApproval,
} from "./sessions/approvals.ts";
export { messageEntry, resolveSessionOrMessage } from "./sessions/messages.ts";
export { nextRuling, refusalOf } from "./sessions/outcomes.ts";
export {
  type Asked,
  answerEntry,
  askedAlready,
  closureOf,
  questionView,
  resolveQuestion,
} from "./sessions/questions.ts";
export {
  currentLaunch,
  type DoneClaim,
  deadWakes,
  hasEnded,
  hasProcesses,
  hasSpokenIn,
  isAborted,
  isCommand,
  isDelivered,
  isLaunchAborted,
  isPlan,
  isPulled,
  isSilent,
  itemIn,
  latestItem,
  lineageOf,
  nameOf,
  openAttempt,
  openItem,
  treeOf,
  workOf,
} from "./sessions/session.ts";
export { literalCommandsIn } from "./sessions/shell-line.ts";
export { hasOutcome, isBusy, type KnownAgent, statusOf } from "./sessions/status.ts";
export {
  exitsFor,
  predecessorFor,
  refuseAdoption,
  refuseIfAdopted,
  refuseUnmeetable,
} from "./sessions/terms.ts";
export { affectedBy, armedWaits, liveChildren } from "./sessions/waiting.ts";
export {
  isSessionBranch,
  reasonsToKeep,
  WORKTREE_PREFIX_REF,
  type WorktreeFacts,
  worktreeBranch,
} from "./sessions/worktrees.ts";
export {
  hangLimitMs,
  nextRestart,
  type Outage,
  openOutage,
  outageAlert,
  outageText,
  restartCanMend,
  STACK_PARTS,
  type StackPart,
  withOutage,
} from "./stack/outages.ts";
export {
  costOf,
  describeCost,
  describeDollars,
  dollarsFor,
  LIST_PRICE_NOTE,
  NO_COST,
  type Price,
  sumOfCosts,
  UNREAD_COST,
  whyCostIsUnknown,
} from "./stats/cost.ts";
export { effectsOf, onlyLooks, type TurnEvent } from "./stats/effects.ts";
export { conversationsOf, isWithin, sessionFacts } from "./stats/facts.ts";
export {
  describeChangedNothing,
  describeLatency,
  describeShare,
  type SessionReading,
  type Stats,
  summarise,
  type WakeFigures,
} from "./stats/summary.ts";
export {
  addSums,
  combineCounts,
  countedTokens,
  describeCount,
  describeTokens,
  NO_TOKENS,
  tokenFloor,
} from "./stats/tokens.ts";
export { bidFor, type ClaimPurpose, type Revival } from "./steps/claims.ts";
export { dialogWordsOn } from "./steps/dialogs.ts";
export { revivalsSpent, setupFailed } from "./steps/give-up.ts";
export { nextStep } from "./steps/next-step.ts";
export {
  type AgentState,
  type ApiFault,
  isBetweenTurns,
  type LostRace,
  type ObservedState,
  type RecordReading,
  type SeenApproval,
  type TurnEnd,
} from "./steps/observed-state.ts";
export { isPassingShortage } from "./steps/shortage.ts";
export type { Step } from "./steps/step.ts";
export {
  denialMessage,
  excerpt,
  isExcerpt,
  labelOf,
  listOf,
  oneLine,
  plainText,
  spanOf,
  visibleText,
} from "./text.ts";
export {
  ALERT_AGE_MAX_MS,
  ALERT_RETRY_DELAYS_MS,
  type AlertRecord,
  afterTry,
  alertLink,
  endingAlerts,
  inboxAlerts,
  nextAlert,
} from "./views/alerts.ts";
export { briefOf } from "./views/brief.ts";
export { type Conversation, withPage } from "./views/conversation.ts";
export { DIGEST_PERIOD_MS, DIGEST_SECTIONS, describeDigest, digestLists } from "./views/digest.ts";
export { explain } from "./views/explain.ts";
export { troublesOf } from "./views/health.ts";
export { heldInbox, type ShownEntry } from "./views/held-inbox.ts";
export { byUrgency, inboxOf, resolveDismissal, terminalInbox } from "./views/inbox.ts";
export { LISTED_FOR_MS, matchesFilter, withoutOldTrees } from "./views/listing.ts";
export {
  bestMatch,
  goingBelow,
  isEndedStatus,
  lacksCheckout,
  type Member,
  membersOf,
  type OverviewRow,
  overviewRows,
  searchFor,
  URGENCIES,
  type Urgency,
} from "./views/overview.ts";
export { sessionDetail, sessionView, wakeView } from "./views/sessions.ts";
export {
  checksIn,
  faultsOfForm,
  faultsOfRefusal,
  type StartFaults,
  type StartForm,
} from "./views/start-form.ts";
export { holdUpEntry } from "./waits/pull-requests.ts";
export {
  type Observation,
  refuseIfUnwakeable,
  settlementOf,
  waitEntry,
  waitView,
} from "./waits/waits.ts";
export { noticeKind } from "./wakes/notices.ts";
export { handoutOf, pullAttempt, staleHandout } from "./wakes/pull.ts";
export { type SlashCommand, slashCommandIn } from "./wakes/slash-command.ts";
export {
  attemptEntry,
  isHalted,
  joinParts,
  messageIdsIn,
  type TurnPart,
  turnParts,
  turnText,
} from "./wakes/turn.ts";
export { wakesDue } from "./wakes/wakes.ts";
