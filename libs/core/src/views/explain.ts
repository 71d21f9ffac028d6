import type { Explanation, HaltMode, SessionStatus, Wake } from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import type { Session } from "../ledger/state.ts";
import { failedDependencies, unmetDependencies } from "../plans/dependencies.ts";
import { liveUnder } from "../plans/parallel.ts";
import { parallelOf, planOver } from "../plans/plan.ts";
import { remedyFor, textOf, undecidedParts } from "../sessions/approvals.ts";
import {
  currentLaunch,
  deadWakes,
  isPlan,
  isPulled,
  latestItem,
  nameOf,
  openAttempt,
  queuedWakes,
  standingBlock,
  standingFault,
  uncheckedDone,
} from "../sessions/session.ts";
import { isBusy, type KnownAgent, statusOf } from "../sessions/status.ts";
import { armedWaits, childrenAtWork } from "../sessions/waiting.ts";
import { listOf, oneLine } from "../text.ts";
import { describeWait } from "../waits/waits.ts";
import { areHeld, isHalted } from "../wakes/turn.ts";
import { unarmedWaits, wakeView } from "./sessions.ts";
import { itemTrail, wakeTrail } from "./trail.ts";

const REASON_LENGTH_MAX = 400;

type Finding = Pick<Explanation, "conclusion" | "remedy">;

/** What lies outside the ledger and bears on a session. */
interface Surroundings {
  readonly halt: HaltMode;
  readonly agentOf: (session: Session) => KnownAgent;
  readonly runnerAnswers: (session: Session) => boolean;
  /** Whether its host's cap keeps it from starting. */
  readonly isInLine?: (session: Session) => boolean;
}

/** The wake that tells a session's parent how its latest item stands, if there is one. */
function latestNewsOf(session: Session): Wake | null {
  const { id, outcome, reports } = latestItem(session);
  const source = outcome === null ? reports.at(-1)?.id : id;
  return (source !== undefined && session.parent?.wakes.get(source)) || null;
}

/** Tells how one wake has fared, or else how a session stands and how its latest news has. */
export function explain(
  ledger: Ledger,
  session: Session,
  asked: Wake | null,
  around: Surroundings,
): Explanation {
  const status = statusOf(session, around.agentOf(session));
  const wake = asked ?? latestNewsOf(session);
  const woken = wake && ledger.sessions.get(wake.session);
  const findings = asked === null ? [aboutSession(session, status, around)] : [];
  const trail = asked === null ? itemTrail(session, latestItem(session)) : [];
  if (wake && woken) {
    findings.push(aboutWake(woken, wake, around));
    trail.push(...wakeTrail(ledger, woken, wake, { withCause: asked !== null }));
  }
  return {
    session: session.id,
    name: session.spec.name,
    status,
    wake: wake && woken ? wakeView(woken, wake) : null,
    trail,
    conclusion: findings.map(({ conclusion }) => conclusion).join(" "),
    remedy: findings.find(({ remedy }) => remedy !== null)?.remedy ?? null,
  };
}

function aboutWake(session: Session, wake: Wake, around: Surroundings): Finding {
  const { state, via, reason } = wakeView(session, wake);
  const who = nameOf(session);
  switch (state) {
    case "answered":
      return said(`${who} was woken ${via}, and answered.`);
    case "recorded":
      return said(`The wake is in the transcript of ${who}, which has not answered yet.`);
    case "suppressed":
      return said(`${who} is not woken: ${reason}.`);
    case "dead":
      return said(`The wake for ${who} is dead. ${reason}`, retry(wake.id));
    case "queued": {
      const { conclusion, remedy } = holdUp(session, around);
      return said(`The wake for ${who} is queued: ${conclusion}`, remedy);
    }
  }
}

/** Why what is queued for a session has not gone in. */
function holdUp(session: Session, around: Surroundings): Finding {
  const { id, host } = session;
  const knownAgent = around.agentOf(session);
  if (isHalted(session, around.halt)) {
    return said(`the fleet is halted (${around.halt}).`, "bestir halt off");
  }
  const [failed] = failedDependencies(session);
  if (failed !== undefined) {
    const cause = `${nameOf(failed)}, whose outcome is ${latestItem(failed).outcome?.kind}`;
    return said(`it is held by ${cause}.`, `Mend that with \`bestir send ${failed.id} 'TEXT'\`.`);
  }
  const unmet = unmetDependencies(session);
  if (unmet.length > 0) return said(`it comes after ${listOf(unmet.map(nameOf))}.`);
  const plan = currentLaunch(session) === null ? planOver(session) : null;
  if (plan !== null && liveUnder(plan).length >= parallelOf(plan)) {
    return said(`its plan has its ${parallelOf(plan)} processes running.`);
  }
  if (around.isInLine?.(session)) {
    const remedy = `Wait, or raise max_working on ${host}.`;
    return said(`host ${host} has as many sessions at work as it may.`, remedy);
  }
  if (standingFault(session) !== null || (uncheckedDone(session) && !queuedWakes(session).length)) {
    return said(`it is waiting for ${listOf(unarmedWaits(session))}.`);
  }
  if (areHeld(session)) return said("`await --all` holds it until the other children finish.");
  if (isPulled(session)) {
    const handed = openAttempt(session)?.entry.attempt;
    return handed === undefined
      ? said("the agent has not fetched it.", `bestir next ${id}`)
      : said("the agent has not acknowledged it.", `bestir next ${id} --ack ${handed}`);
  }
  if (!around.runnerAnswers(session)) {
    return said(`no runner answers on host ${host}.`, `Run \`bestir doctor\` on ${host}.`);
  }
  if (session.spec.adopts !== undefined && session.launch === null) {
    const { terminal } = session.spec.adopts;
    return said(
      `its agent is taken over from terminal ${terminal} between turns, once nobody is attached.`,
    );
  }
  if (session.spec.conversation !== undefined && session.launch === null) {
    return said("it is being launched, or another process has opened its conversation.");
  }
  const [part] = undecidedParts(session);
  if (part) return said("the agent waits for an approval.", remedyFor(part));
  if (statusOf(session, knownAgent) === "blocked" && isBusy(session, knownAgent)) {
    return said("the agent is at a dialog, or has yet to end its turn.", `bestir attach ${id}`);
  }
  if (openAttempt(session) !== null) {
    return said("it has been sent, and is not in the transcript yet.", `bestir screen ${id}`);
  }
  const last = session.attempts.at(-1)?.result;
  if (last?.type === "miss" && currentLaunch(session) === null) {
    return said(
      `the last try missed, and another follows. ${oneLine(last.reason, REASON_LENGTH_MAX)}`,
    );
  }
  if (currentLaunch(session) !== null) return said("it goes in when the turn ends.");
  // A place is taken before the worktree is made, and only the runner knows by whom.
  const alternatives = [
    ...(session.spec.worktree ? ["its worktree is being set up"] : []),
    ...(plan === null ? [] : [`it waits for one of its plan's ${parallelOf(plan)} places`]),
  ];
  return said(`${["it is being launched", ...alternatives].join(", or ")}.`);
}

function aboutSession(session: Session, status: SessionStatus, around: Surroundings): Finding {
  const { id, host } = session;
  const dead = deadWakes(session).length;
  if (dead > 0)
    return said(`It is ${status}, and ${dead} of its wakes could not be delivered.`, retry(id));
  switch (status) {
    case "queued":
    case "starting": {
      const { conclusion, remedy } = holdUp(session, around);
      return said(`Its item has not gone in: ${conclusion}`, remedy);
    }
    case "working":
      return said("It is at work.");
    case "waiting":
      return aboutWaiting(session, around);
    case "blocked": {
      const [part] = undecidedParts(session);
      if (part)
        return said(`It asks: ${oneLine(textOf(part), REASON_LENGTH_MAX)}`, remedyFor(part));
      const need = oneLine(standingBlock(session)?.text ?? "a dialog is open", REASON_LENGTH_MAX);
      if (isPlan(session)) return said(`It is blocked: ${need}`, "bestir inbox");
      return said(`It is blocked: ${need}`, `bestir attach ${id}, or bestir send ${id} 'TEXT'`);
    }
    case "idle":
      return said(
        "Its turn has ended with no report, and it waits for nothing.",
        `bestir send ${id} 'TEXT'`,
      );
    case "unknown":
      return said(`Nothing is heard from host ${host}.`, `Run \`bestir doctor\` on ${host}.`);
    default:
      return said(
        `Its outcome is ${status}.${session.spec.parent ? "" : " It has no parent to wake."}`,
      );
  }
}

function aboutWaiting(session: Session, around: Surroundings): Finding {
  if (queuedWakes(session).length > 0) {
    const { conclusion, remedy } = holdUp(session, around);
    return said(`It has news queued: ${conclusion}`, remedy);
  }
  const awaited = [
    ...childrenAtWork(session).map(nameOf),
    ...armedWaits(session).map(describeWait),
    ...unarmedWaits(session),
  ];
  return said(`It is waiting for ${listOf(awaited) || "a background task of its own"}.`);
}

function retry(target: string): string {
  return `Mend the cause, then run \`bestir wakes retry ${target}\`.`;
}

function said(conclusion: string, remedy: string | null = null): Finding {
  return { conclusion, remedy };
}
