// All that Bestir knows about each kind of agent, one folder for each. Start at `adapter.ts`, which
// says what a folder provides, and `registry.ts`, which lists them. `relay/` lets `bestir` out of an
// agent's sandbox.

export type { Adapter, Conversations, Detected, Detector, UsageReader } from "./adapter.ts";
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
