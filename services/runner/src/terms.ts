import type { HostOperations, ReplyOf, RequestOf } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import { vet } from "./checks/evaluate.ts";
import { terminalEnvironment } from "./environment.ts";

/** The caller is waiting, and gives the host only a little longer than this. */
const VET_TIMEOUT_MS = 2_000;

/** Refuses checks that this host could never evaluate, and gives the exits of its new sessions. */
export async function termsHere(
  { checks, cwd }: RequestOf<HostOperations["terms"]>,
  { home, env }: ServiceContext,
  settings: Settings,
): Promise<ReplyOf<HostOperations["terms"]>> {
  const setting = { cwd, env: terminalEnvironment(home, env), timeoutMs: VET_TIMEOUT_MS };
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
