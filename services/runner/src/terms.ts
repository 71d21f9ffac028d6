import type { Ledger } from "@bestir/core";
import type { ReplyOf, RequestOf, RunnerOperations } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { vet } from "./checks/evaluate.ts";
import { environmentById, sessionEnvironment } from "./environment.ts";

/** The caller is waiting, and gives the host only a little longer than this. */
const VET_TIMEOUT_MS = 2_000;

/** Refuses checks that this host could never evaluate, and gives the exits of its new sessions. */
export async function termsHere(
  { checks, cwd, environment, session: id }: RequestOf<RunnerOperations["terms"]>,
  context: ServiceContext,
  ledger: Ledger,
  settings: Settings,
): Promise<ReplyOf<RunnerOperations["terms"]>> {
  const session = id === undefined ? undefined : ledger.sessions.get(id);
  const env = await (session
    ? sessionEnvironment(context, session)
    : environmentById(context, environment));
  const setting = { cwd, env, timeoutMs: VET_TIMEOUT_MS };
  await Promise.all(checks.map((check) => vet(check, setting)));
  return {
    exits: {
      idleMs: settings.idleLimitMs,
      blockedMs: settings.blockedGraceMs,
      lifetimeMs: settings.lifetimeMs,
      nudges: settings.nudgesMax,
      revivals: settings.revivalsMax,
      checkRetries: settings.checkRetries,
    },
  };
}
