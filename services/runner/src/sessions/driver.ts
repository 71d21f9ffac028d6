import type { Control } from "@bestir/bus";
import {
  admitted,
  attemptEntry,
  nextStep,
  noticeKind,
  type ObservedState,
  type Revival,
  revivalsSpent,
  type Session,
  type Slot,
  type Step,
  slotOf,
  turnText,
  workOf,
} from "@bestir/core";
import { SessionFiles } from "@bestir/machine";
import { type Fence, HALT_KEY, haltModeOf } from "@bestir/protocol";
import type { RunnerParts } from "../parts.ts";
import { approvalMailbox } from "./approvals.ts";
import { launch, makeWayFor } from "./launcher.ts";
import { letterOf, type Observer } from "./observer.ts";
import type { PlanPlaces } from "./plan-places.ts";
import { markItemGiven, type SpoolDrain } from "./reports.ts";
import type { Worktrees } from "./worktrees.ts";

/** An agent is watched closely just after a change, and less so the longer nothing happens. */
const WATCH_INTERVAL_MIN_MS = 4;
const WATCH_INTERVAL_MAX_MS = 250;
/** How long an agent is given to take a decision, before it is handed it again. */
const DECISION_INTERVAL_MS = 100;
/** How often a runner that stands by asks whether the claim's owner is still there. */
const STANDBY_INTERVAL_MS = 500;

/** A session is looked at as soon as it has its place or its worktree. This is only in case it is not. */
const PREPARING_INTERVAL_MS = 600_000;

interface DriverParts extends RunnerParts {
  readonly places: PlanPlaces;
  readonly control: Control;
  readonly spool: SpoolDrain;
  readonly observer: Observer;
  readonly worktrees: Worktrees;
  readonly slots: Slots;
}

type Action = Exclude<Step, { do: "watch" | "rest" | "launch" | "revive" }>;

/** Takes the steps that `nextStep` calls for, each under the session's claim. */
export class Driver {
  readonly #parts: DriverParts;
  /** When another runner was last found to hold the claim. This one then stands by for a while. */
  readonly #lostAt = new WeakMap<Session, number>();

  constructor(parts: DriverParts) {
    this.#parts = parts;
  }

  /** Goes on until there is nothing to do. Returns how soon to look again. */
  async drive(id: string): Promise<number | null> {
    const { replica, observer, claims, settings, spool, control, slots } = this.#parts;
    const session = replica.ledger.sessions.get(id);
    const standingMs = Date.now() - ((session && this.#lostAt.get(session)) ?? 0);
    if (standingMs >= 0 && standingMs < STANDBY_INTERVAL_MS)
      return STANDBY_INTERVAL_MS - standingMs;
    // A claim that was just won is good for one step, even if observing takes longer than its lease.
    let won: Fence | null = null;
    while (session !== undefined) {
      // The claim is taken before observing, so that no earlier owner can change what was observed.
      const fence = unlessOvertaken(session, claims.held(session) ?? won);
      const { revision, seq } = session;
      const observed = await observer.observe(session);
      const halt = control.values.get(HALT_KEY);
      const step = nextStep(session, observed, {
        ...settings,
        halt: haltModeOf(halt),
        inLine: slots.isInLine(session),
      });
      await Promise.all([
        // Reports that the agent has spooled are stored first, since they may change the step.
        step.do !== "watch" && step.do !== "rest" && spool.drain(),
        // A halt that was acknowledged before this turn was due holds it, however new the halt is.
        // For a `send`, that is asked while the attempt is being stored.
        (step.do === "launch" || step.do === "revive" || step.do === "post") && control.catchUp(),
      ]);
      const isStale = isDelivery(step) ? session.seq !== seq : session.revision !== revision;
      if (isStale || control.values.get(HALT_KEY) !== halt) continue;

      if (step.do !== "launch" && step.do !== "revive") this.#parts.places.leave(session);
      if (step.do === "rest") return step.forMs;
      if (step.do === "watch") return watchInterval(observed);
      if (fence === null) {
        won = await claims.win(session, "act");
        if (won === null) {
          this.#lostAt.set(session, Date.now());
          return STANDBY_INTERVAL_MS;
        }
        await replica.catchUp();
        continue;
      }
      won = null;
      try {
        if (step.do === "launch" || step.do === "revive") {
          const laterMs = await this.#launch(session, step.messages, step.do);
          if (laterMs !== null) return laterMs;
        } else await this.#take(step, session, observed, fence);
        if (step.do === "decide") return DECISION_INTERVAL_MS;
        if (step.do === "record" && session.seq === seq) {
          throw new Error(`The subject of this ${step.entry.type} entry is taken by an older one.`);
        }
      } catch (error) {
        claims.forget(session);
        throw error;
      }
    }
    return null;
  }

  async #take(
    step: Action,
    session: Session,
    observed: ObservedState,
    fence: Fence,
  ): Promise<void> {
    const { context, pty, replica, control } = this.#parts;
    const { home, log } = context;
    switch (step.do) {
      case "record":
        // Whoever sees that the process has gone finds its last screen.
        if (step.entry.type === "exit" && pty.terminals.has(step.entry.terminal)) {
          const { text } = await pty.call("screen", { terminal: step.entry.terminal });
          await new SessionFiles(home, session.id).saveLastScreen(text);
        }
        await replica.append(step.entry);
        log.debug({ session: session.id, entry: step.entry.type }, "recorded");
        return;
      case "abandon":
        await pty.call("release", { fence, terminal: step.exit.terminal });
        await replica.append(step.exit);
        return;
      case "sweep": {
        const credential = (await new SessionFiles(home, session.id).environment())
          ?.BESTIR_CREDENTIAL;
        if (credential !== undefined) await pty.call("sweep", { fence, credential });
        await replica.append(step.entry);
        return;
      }
      case "send": {
        const { terminal, messages, inTurn } = step;
        const [{ abort, items }, halt] = [session, control.values.get(HALT_KEY)];
        const { length } = items;
        const entry = attemptEntry(session, observed.now, {
          via: "warm",
          fence,
          terminal,
          messages,
        });
        const conversation = observed.agent?.conversation ?? null;
        const [isOwn] = await Promise.all([
          replica.append({ ...entry, conversation, inTurn }),
          control.catchUp(),
        ]);
        const attempt = session.attempts[entry.attempt - 1];
        if (!isOwn || attempt === undefined) return;
        // But for an abort, a follow-up or a halt, another look would only find that it is to be posted.
        const isUneventful = session.abort === abort && items.length === length;
        if (isUneventful && control.values.get(HALT_KEY) === halt) {
          await this.#take({ do: "post", attempt }, session, observed, fence);
        }
        return;
      }
      case "post": {
        const { terminal, messages } = step.attempt.entry;
        await markItemGiven(home, session, messages);
        const text = turnText(session, messages) ?? "";
        await pty.call("post", { fence, terminal, letter: letterOf(step.attempt), text });
        log.info({ session: session.id, terminal, messages }, "delivering warm");
        return;
      }
      case "decide": {
        const { approval, decisions } = step;
        const mailbox = approvalMailbox(session, home.terminal(approval.terminal));
        await (decisions === null
          ? mailbox.withdraw(approval.name)
          : mailbox.decide(approval.name, decisions));
        return;
      }
      case "end": {
        const { terminal, force, orphans, reason } = step;
        log.info({ session: session.id, reason }, "ending its process");
        await pty.call("end", { fence, terminal, force, orphans });
        return;
      }
      case "release": {
        if (step.orphans) await pty.call("end", { fence, terminal: step.terminal, force: false });
        await pty.call("release", { fence, terminal: step.terminal });
        return;
      }
    }
  }

  /** Each launch wins the claim afresh, so that it has an epoch of its own. Null, or how soon to try again. */
  async #launch(
    session: Session,
    messages: string[],
    purpose: "launch" | "revive",
  ): Promise<number | null> {
    const { claims, places, worktrees, replica, settings } = this.#parts;
    const { revision } = session;
    if (!(await makeWayFor(this.#parts, session))) return STANDBY_INTERVAL_MS;
    if (!places.take(session)) return PREPARING_INTERVAL_MS;
    const prepared = await worktrees.prepare(session);
    if (prepared === "pending") return PREPARING_INTERVAL_MS;
    if (session.revision !== revision) return null;
    const revival: Revival = {
      work: workOf(session).id,
      death: messages.join(),
      revivalsMax: session.spec.exits.revivals,
      backoffMs: settings.revivalBackoffMs,
    };
    const won = await claims.bid(session, purpose === "launch" ? purpose : revival);
    if (won === null) return null;
    if ("earlyByMs" in won) return won.earlyByMs;
    await replica.catchUp();
    if (session.revision !== revision) return null;
    if (won.spent) await replica.append(revivalsSpent(session, Date.now()));
    else await launch(this.#parts, session, messages, won.fence, prepared);
    return null;
  }
}

/** Whether a step is part of a warm delivery. A new wake does not make such a step stale. */
function isDelivery(step: Step): boolean {
  if (step.do === "record") return step.entry.type === "receipt" || step.entry.type === "answer";
  return step.do === "post" || (step.do === "send" && noticeKind(step.messages[0]) === null);
}

/** An attempt under a higher epoch shows that the claim has passed on, whatever the lease says. */
function unlessOvertaken(session: Session, fence: Fence | null): Fence | null {
  return fence && fence.epoch >= (session.attempts.at(-1)?.entry.epoch ?? 0) ? fence : null;
}

function watchInterval({ unchangedMs }: ObservedState): number {
  return Math.min(Math.max(unchangedMs / 2, WATCH_INTERVAL_MIN_MS), WATCH_INTERVAL_MAX_MS);
}

/** This host's queue: which queued sessions may start under its cap. */
export class Slots {
  readonly #slots = new Map<string, Slot>();
  readonly #cap: number | null;
  #admitted = new Set<string>();

  constructor(cap: number | null) {
    this.#cap = cap;
  }

  isInLine({ id }: Pick<Session, "id">): boolean {
    return this.#slots.get(id)?.is === "queued" && !this.#admitted.has(id);
  }

  /** Records a change to one of the host's sessions. Returns the sessions that may now start. */
  note(session: Session): string[] {
    if (this.#cap === null) return [];
    const slot = slotOf(session);
    if (JSON.stringify(slot ?? undefined) === JSON.stringify(this.#slots.get(session.id)))
      return [];
    if (slot === null) this.#slots.delete(session.id);
    else this.#slots.set(session.id, slot);
    const before = this.#admitted;
    this.#admitted = admitted(this.#slots, this.#cap);
    return [...this.#admitted].filter((id) => !before.has(id));
  }
}
