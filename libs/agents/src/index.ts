// All that Bestir knows about each kind of agent, one folder for each. Start at `adapter.ts`, which
// says what a folder provides, and `registry.ts`, which lists them. `relay/` lets `bestir` out of an
// agent's sandbox, and `approvals/` carries an agent's requests for permission.

export type {
  Adapter,
  Conversations,
  ConversationUsage,
  Detected,
  Detector,
  ReplyUsage,
  UsageReader,
} from "./adapter.ts";
export { ApprovalMailbox } from "./approvals/mailbox.ts";
export { commandLog } from "./exec/adapter.ts";
export type { ConversationLog, LoggedRow } from "./log.ts";
export { costOfReplies } from "./prices.ts";
export { chooseAgent, environmentFor } from "./profiles.ts";
export {
  ADAPTERS,
  adapterFor,
  DETECTORS,
  dialogOn,
  findAdapter,
  findDetector,
  prepareResume,
  withDetectionVariables,
} from "./registry.ts";
export type { ConversationRecord } from "./transcript.ts";
export { wouldAskForTrust } from "./trust.ts";
