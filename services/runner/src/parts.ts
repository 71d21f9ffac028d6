import type { Bus, Replica, TerminalStore } from "@bestir/bus";
import type { PtyClient } from "@bestir/machine";
import type { ReplyOf, RequestOf, RunnerOperations } from "@bestir/protocol";
import type { ServiceContext, SleepLog } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import type { Claims } from "./claims.ts";

/** What all of the runner's jobs work with, for as long as one connection lasts. */
export interface RunnerParts {
  readonly context: ServiceContext;
  readonly settings: Settings;
  readonly clock: SleepLog;
  readonly bus: Bus;
  readonly pty: PtyClient;
  readonly replica: Replica;
  readonly terminalStore: TerminalStore;
  readonly claims: Claims;
}

export type RunnerRequest<Name extends keyof RunnerOperations> = RequestOf<RunnerOperations[Name]>;
export type RunnerReply<Name extends keyof RunnerOperations> = ReplyOf<RunnerOperations[Name]>;
