import {
  byPlaceInLine,
  currentLaunch,
  liveUnder,
  parallelOf,
  planOver,
  type Session,
} from "@bestir/core";

interface Line {
  /** Admitted, and yet to have a process, as while a worktree is set up. */
  readonly starting: Set<Session>;
  readonly waiting: Set<Session>;
}

/** Holds each plan to its `parallel`. A session asks for a place when it is about to be launched. */
export class PlanPlaces {
  readonly #lines = new WeakMap<Session, Line>();
  readonly #onTurn: (id: string) => void;

  /** `onTurn` is told of each waiting session that has been given a place. */
  constructor(onTurn: (id: string) => void) {
    this.#onTurn = onTurn;
  }

  take(session: Session): boolean {
    const plan = planOver(session);
    if (plan === null) return true;
    const line = this.#lines.get(plan) ?? { starting: new Set(), waiting: new Set() };
    this.#lines.set(plan, line);
    if (!line.starting.has(session)) line.waiting.add(session);
    this.#admit(plan, line, session);
    return line.starting.has(session);
  }

  /** For a session with no launch due: it has its process, has lost it, or needs none after all. */
  leave(session: Session): void {
    const plan = planOver(session) ?? session;
    const line = this.#lines.get(plan);
    if (line === undefined) return;
    line.starting.delete(session);
    line.waiting.delete(session);
    if (currentLaunch(session) === null) this.#admit(plan, line, session);
  }

  #admit(plan: Session, { starting, waiting }: Line, asking: Session): void {
    if (waiting.size === 0 || starting.size >= parallelOf(plan)) return;
    const free = parallelOf(plan) - new Set([...starting, ...liveUnder(plan)]).size;
    if (free <= 0) return;
    for (const session of [...waiting].sort(byPlaceInLine).slice(0, free)) {
      waiting.delete(session);
      starting.add(session);
      if (session !== asking) this.#onTurn(session.id);
    }
  }
}
