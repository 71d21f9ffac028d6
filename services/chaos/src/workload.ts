// The work is two supervisors with six workers each, all scripted agents in real PTYs. A worker
// gets a numbered job as a follow-up and reports it done, and gets the next when its supervisor has
// heard. After 75 jobs each, a tree is aborted, archived and reopened. After as many again it is
// aborted, pruned and replaced. The faults go on meanwhile.
import type { Client } from "@bestir/client";
import type { Checker } from "./checker.ts";
import type { Landings } from "./landings.ts";
import { insist, RETRY_INTERVAL_MS, until } from "./waiting.ts";

const SUPERVISORS = 2;
const WORKERS_EACH = 6;
const JOBS_PER_SHIFT = 75;
/** A tree with a dead wake waits for a person, and is never archived. */
const ARCHIVING_WAIT_MAX_MS = 10_000;
const LISTEN = "stop Listening.";
const POLL_INTERVAL_MS = 20;

export interface Ends {
  /** No further job is handed out. Those that are out are still waited for. */
  readonly over: AbortSignal;
  /** Nothing more is waited for. */
  readonly abandoned: AbortSignal;
}

/** Keeps trees of scripted agents at work, and plans beside them. Each job's result is one wake. */
export class Workload {
  /** How many trees were given work again after they had been archived. */
  reopened = 0;
  readonly #client: Client;
  readonly #checker: Checker;
  readonly #ends: Ends;
  readonly #landings: Landings | null;
  #count = 0;
  /** True once the trees have finished, while the plan beside them has not. */
  #isOnlyLanding = false;

  constructor(client: Client, checker: Checker, landings: Landings | null, ends: Ends) {
    this.#landings = landings;
    this.#client = client;
    this.#checker = checker;
    this.#ends = ends;
  }

  get findings(): string[] {
    return [...this.#checker.findings, ...(this.#landings?.findings ?? [])];
  }

  /** How long the trees or the plan, whichever is the quieter, have got nowhere. */
  get quietMs(): number {
    const now = performance.now();
    const ofTrees = this.#isOnlyLanding ? now : this.#checker.lastNewsAt;
    return now - Math.min(ofTrees, this.#landings?.lastNewsAt ?? now);
  }

  /** Throws the reason of `abandoned`, if that comes first. */
  async run(): Promise<void> {
    for (;;) {
      const [tops] = await Promise.all([this.#trees(), this.#plans()]);
      this.#isOnlyLanding = false;
      this.#checker.lastNewsAt = performance.now();
      if (this.#ends.over.aborted) return;
      await Promise.all(tops.map((top) => this.#retire(top)));
      this.#checker.close();
      // Evidence is not pruned.
      if (this.findings.length > 0) return;
      await this.#insist(() => this.#client.prune({ olderThanMs: 0 }));
    }
  }

  async #trees(): Promise<string[]> {
    const tops = await Promise.all(Array.from({ length: SUPERVISORS }, () => this.#tree()));
    this.#isOnlyLanding = true;
    return tops;
  }

  /** One after another while the trees work, so that none is under way when they are pruned. */
  async #plans(): Promise<void> {
    const { over, abandoned } = this.#ends;
    const isFound = (): boolean => this.findings.length > 0;
    while (this.#landings !== null && !this.#isOnlyLanding && !over.aborted && !isFound()) {
      await this.#landings.runPlan(isFound, abandoned);
    }
  }

  async #tree(): Promise<string> {
    const supervisor = await this.#start(LISTEN, undefined);
    const workers = await this.#shift(supervisor, Array(WORKERS_EACH).fill(null));
    if (this.#ends.over.aborted || this.findings.length > 0) return supervisor;
    await this.#retire(supervisor);
    if (await this.#isArchivedSoon(supervisor)) this.reopened++;
    const key = `again-${supervisor}`;
    await this.#insist(() => this.#client.send(supervisor, LISTEN, "queue", { key }));
    await this.#shift(supervisor, workers);
    return supervisor;
  }

  /** Gives the workers, of which those that are null are yet to be started. */
  async #shift(supervisor: string, workers: (string | null)[]): Promise<(string | null)[]> {
    const started = await Promise.all(workers.map((worker) => this.#worker(supervisor, worker)));
    // A second copy of a wake could come for as long as the fleet takes it to be undelivered.
    await this.#until(async () => {
      const wakes = await this.#insist(() => this.#client.wakes(supervisor));
      return this.#checker.findings.length > 0 || wakes.every(({ state }) => state !== "queued");
    }, RETRY_INTERVAL_MS);
    return started;
  }

  /** A worker has one job at a time, so that none is superseded and each is owed a wake. */
  async #worker(supervisor: string, given: string | null): Promise<string | null> {
    let worker = given;
    for (let jobs = 0; jobs < JOBS_PER_SHIFT && !this.#ends.over.aborted; jobs++) {
      const job = `job-${++this.#count}`;
      const script = `sdk report done ${job}`;
      const to = worker;
      if (to === null) worker = await this.#start(script, supervisor);
      else await this.#insist(() => this.#client.send(to, script, "queue", { key: job }));
      this.#checker.owe(supervisor, job);
      await this.#until(() => this.#checker.hasHeard(supervisor, job), POLL_INTERVAL_MS);
    }
    return worker;
  }

  /** A listing of what is recent leaves a tree out only once it is in the archive alone. */
  async #isArchivedSoon(top: string): Promise<boolean> {
    const deadline = performance.now() + ARCHIVING_WAIT_MAX_MS;
    let isListed = true;
    await this.#until(async () => {
      const recent = await this.#insist(() => this.#client.list({ since: Date.now() }));
      isListed = recent.some(({ id }) => id === top);
      return !isListed || performance.now() > deadline;
    }, RETRY_INTERVAL_MS);
    return !isListed;
  }

  async #start(prompt: string, parent: string | undefined): Promise<string> {
    const key = `session-${++this.#count}`;
    const run = { agent: "scripted", cwd: this.#client.home.root, prompt, parent, key };
    const { id } = await this.#insist(() => this.#client.run(run));
    this.#checker.watch(id);
    return id;
  }

  #retire(top: string): Promise<void> {
    const options = { cascade: true, force: true, signal: this.#ends.abandoned };
    return this.#until(async () => {
      const ended = await this.#insist(() => this.#client.abort(top, options));
      return ended.every(({ hasProcesses }) => !hasProcesses);
    }, RETRY_INTERVAL_MS);
  }

  #insist<T>(request: () => Promise<T>): Promise<T> {
    return insist(request, this.#ends.abandoned);
  }

  #until(holds: () => boolean | Promise<boolean>, intervalMs: number): Promise<void> {
    return until(holds, intervalMs, this.#ends.abandoned);
  }
}
