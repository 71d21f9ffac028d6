export * from "./awareness/index.ts";
export * from "./checks/results.ts";
export * from "./checks/rounds.ts";
export * from "./hosts/index.ts";
export * from "./ledger/ledger.ts";
export * from "./ledger/reference.ts";
export * from "./ledger/retention.ts";
export * from "./ledger/state.ts";
export * from "./limits/grants.ts";
export * from "./limits/limits.ts";
export * from "./limits/slots.ts";
export * from "./schedules/cadence.ts";
export * from "./schedules/schedule.ts";
export * from "./sessions/adoption.ts";
export * from "./sessions/outcomes.ts";
export * from "./sessions/questions.ts";
export * from "./sessions/session.ts";
export * from "./sessions/status.ts";
export * from "./sessions/terms.ts";
export * from "./sessions/waiting.ts";
export * from "./sessions/worktrees.ts";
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
export * from "./stats/index.ts";
export * from "./steps/claims.ts";
export * from "./steps/give-up.ts";
export * from "./steps/next-step.ts";
export * from "./steps/observed-state.ts";
export { isPassingShortage } from "./steps/shortage.ts";
export type { Policy, Step, Timing } from "./steps/step.ts";
export * from "./text.ts";
export * from "./views/alerts.ts";
export * from "./views/brief.ts";
export * from "./views/explain.ts";
export * from "./views/inbox.ts";
export * from "./views/overview.ts";
export * from "./views/sessions.ts";
export * from "./waits/waits.ts";
export * from "./wakes/notices.ts";
export * from "./wakes/pull.ts";
export { type SlashCommand, slashCommandIn } from "./wakes/slash-command.ts";
export * from "./wakes/turn.ts";
export * from "./wakes/wakes.ts";
