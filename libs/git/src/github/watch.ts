// Follows any number of pull requests, with one poll for each repository and within a share of the quota.
import { isDeepStrictEqual } from "node:util";
import {
  hintConcerns,
  isUnfinished,
  type PullRequestDetails,
  type PullRequestHead,
  type PullRequestReading,
} from "@bestir/core";
import { type GitHubHint, messageOf } from "@bestir/protocol";
import { PollTimer, pause } from "@bestir/runtime";
import { type Access, type GitHub, GitHubError, loginOf } from "./api.ts";
import type { Head } from "./pull-request-fields.ts";
import { Quota } from "./quota.ts";
import { type PullRef, readPullRequests } from "./read-pull-requests.ts";

/** What nothing waits for, and what looks unchanged, is read this many times less often. */
const IDLE_FACTOR = 10;
/** Each failure in a row doubles the wait, up to this many times the usual one. */
const BACKOFF_FACTOR_MAX = 16;
/** Those who begin to follow together, as after a restart, share their first query. */
const GATHER_MS = 100;

export interface Wish extends Pick<Access, "repository" | "env"> {
  readonly pull: PullRef;
  /** Whether something waits for it, or it is only on show. */
  readonly isAwaited: boolean;
}

interface Follower extends Wish {
  readonly wantsDetails: boolean;
  readonly listener: (reading: PullRequestReading<never>) => void;
  last?: PullRequestReading<PullRequestHead>;
}

/** The followers of one repository, under one login. */
interface Poll {
  readonly access: Access;
  readonly followers: Set<Follower>;
  readonly timer: PollTimer;
  readonly stop: AbortController;
  /** By number. */
  details: Map<number, { head: Head; value: PullRequestDetails; at: number }>;
  /** True until a look has taken the list of followers. */
  isGathering: boolean;
}

/** Make one for a whole service. A listener hears a reading that is newer than its call, then each that differs. */
export class PullRequestWatch {
  readonly gitHub: GitHub;
  readonly #pollMs: number;
  readonly #quota: Quota;
  readonly #polls = new Map<string, Poll>();

  constructor(gitHub: GitHub, pollMs: number) {
    this.gitHub = gitHub;
    this.#pollMs = pollMs;
    this.#quota = new Quota(pollMs);
  }

  /** Gives the way to stop. */
  follow(
    wish: Wish,
    listener: (reading: PullRequestReading<PullRequestDetails>) => void,
  ): () => void {
    return this.#add({ ...wish, wantsDetails: true, listener });
  }

  /** The same without its checks, which is cheaper. */
  followHead(
    wish: Wish,
    listener: (reading: PullRequestReading<PullRequestHead>) => void,
  ): () => void {
    return this.#add({ ...wish, wantsDetails: false, listener });
  }

  hint(hint: GitHubHint): void {
    const isConcerned = ({ pull, last }: Follower): boolean =>
      hintConcerns(
        hint,
        typeof pull === "number" ? null : pull.branch,
        last?.kind === "ok" ? last.value : null,
      );
    for (const poll of this.#polls.values()) {
      if ([...poll.followers].some(isConcerned)) hurry(poll);
    }
  }

  #add(follower: Follower): () => void {
    const { owner, name } = follower.repository;
    const key = `${loginOf(follower)} ${owner}/${name}`.toLowerCase();
    const poll = this.#polls.get(key) ?? this.#start(follower);
    this.#polls.set(key, poll);
    poll.followers.add(follower);
    hurry(poll);
    return () => {
      if (!poll.followers.delete(follower) || poll.followers.size > 0) return;
      poll.stop.abort();
      this.#polls.delete(key);
    };
  }

  #start({ repository, env }: Wish): Poll {
    const stop = new AbortController();
    const access = { gitHub: this.gitHub, repository, env, signal: stop.signal };
    const poll: Poll = {
      ...{ access, stop, timer: new PollTimer() },
      ...{ followers: new Set(), details: new Map(), isGathering: true },
    };
    void this.#run(poll);
    return poll;
  }

  async #run(poll: Poll): Promise<void> {
    const { signal } = poll.stop;
    for (let failures = 0; !signal.aborted; poll.isGathering = true) {
      await pause(Math.max(this.#quota.waitMs(performance.now()), GATHER_MS), signal);
      if (signal.aborted) return;
      poll.isGathering = false;
      const followers = [...poll.followers];
      const readings = await this.#look(poll, followers).catch((error: unknown) => {
        const code = error instanceof GitHubError ? error.code : "unknown";
        return followers.map(
          () => ({ kind: "unavailable", code, detail: messageOf(error) }) as const,
        );
      });
      for (const [index, reading] of readings.entries()) {
        const follower = followers[index] as Follower;
        if (!poll.followers.has(follower) || isDeepStrictEqual(reading, follower.last)) continue;
        follower.last = reading;
        follower.listener(reading as PullRequestReading<never>);
      }
      // While GitHub has said to wait, a look costs nothing, since it is not sent.
      const hasFailed = readings[0]?.kind === "unavailable" && readings[0].code !== "rate-limited";
      failures = hasFailed ? failures + 1 : 0;
      const isAwaited = [...poll.followers].some((follower) => follower.isAwaited);
      const factor = Math.max(
        Math.min(2 ** failures, BACKOFF_FACTOR_MAX),
        isAwaited ? 1 : IDLE_FACTOR,
      );
      await poll.timer.wait(this.#pollMs * factor, signal);
    }
  }

  /** Every head is read, and the details of those that have changed or can change unseen. */
  async #look(
    poll: Poll,
    followers: readonly Follower[],
  ): Promise<PullRequestReading<PullRequestHead>[]> {
    const began = performance.now();
    const read = async (refs: readonly PullRef[], numbers: readonly number[]) => {
      const { heads, details, points } = await readPullRequests(poll.access, refs, numbers);
      this.#quota.spend(points, performance.now());
      for (const [number, one] of details) poll.details.set(number, { ...one, at: began });
      return heads;
    };
    const due = followers.flatMap(({ wantsDetails, isAwaited, pull, last }) => {
      const number = last?.kind === "ok" ? last.value.number : pull;
      if (!wantsDetails || typeof number !== "number") return [];
      const known = poll.details.get(number);
      if (known === undefined) return number;
      const isOld = began - known.at >= this.#pollMs * IDLE_FACTOR;
      return (isAwaited && isUnsettled(known.value)) || (isOld && known.value.state === "open")
        ? number
        : [];
    });
    const heads = await read(
      followers.map(({ pull }) => pull),
      due,
    );

    const wanted = heads.flatMap((head, index) => (followers[index]?.wantsDetails && head) || []);
    const changed = wanted.filter((head) => {
      const known = poll.details.get(head.number);
      return known?.at !== began && !isDeepStrictEqual(known?.head, head);
    });
    await read(
      [],
      changed.map(({ number }) => number),
    );
    poll.details = new Map(
      [...poll.details].filter(([key]) => wanted.some(({ number }) => number === key)),
    );
    return heads.map((head, index) => {
      const value =
        head && followers[index]?.wantsDetails ? poll.details.get(head.number)?.value : head;
      return value ? { kind: "ok", value } : { kind: "absent" };
    });
  }
}

function hurry(poll: Poll): void {
  if (!poll.isGathering) poll.timer.hurry();
}

/** Whether its details can change while its head stays the same. */
function isUnsettled({ state, ci, mergeState, hasAutoMerge }: PullRequestDetails): boolean {
  const isRunning = ci.results.some(isUnfinished);
  if (state !== "open" || isRunning) return isRunning;
  return (
    ci.verdict === "none" || ci.verdict === "pending" || mergeState === "unknown" || hasAutoMerge
  );
}
