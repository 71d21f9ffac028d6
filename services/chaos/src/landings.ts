// The repository and the plan that a run lands, again and again.
//
// The plans run beside the workload, one after another, each in a new repository. Every third lands
// on a branch that is not checked out. The plan that is under way when the faults stop is finished.
// Without git there are no plans, and the command says so.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Client } from "@bestir/client";
import type { SessionView } from "@bestir/protocol";
import { Checker } from "./checker.ts";
import { History } from "./history.ts";
import { insist, until } from "./waiting.ts";

/** More than the faults can use up, so that a task which fails is a finding. */
const ROUNDS = 10;

const FILES: Readonly<Record<string, string>> = {
  "list.txt": "start\n",
  "numbers/0-start": "",
  "check.sh": `! grep -q '^[<=>]' list.txt && [ -z "$(ls numbers | cut -d- -f1 | uniq -d)" ]\n`,
  "work.sh": `# work.sh TASK KIND ROUND. Running it again mends what came of the last time.
set -e
case $2 in
  list) lines=$(grep -v -e '^[<=>]' -e "^$1$" list.txt); printf '%s\\n' "$lines" "$1" > list.txt ;;
  number) rm -f numbers/*-"$1"; set -- "$@" $(ls numbers | wc -l); : > "numbers/$4-$1" ;;
  last) [ -e tasks/list-a ]; [ -e tasks/number-b ] ;;
esac
mkdir -p tasks
echo "round $3 by $$" > "tasks/$1"
`,
};

/**
 * Four tasks start at once. Two add to the end of one list, and so conflict. Two take the next free
 * number, and so merge cleanly and fail the check together. One pair is of commands, whose loser is
 * retried. The other has an agent, which is slower, and gets its work back. The pairs take turns.
 * A fifth task comes after two of them.
 */
function backlog(number: number): string {
  const task = (name: string, kind: string, isAgent: boolean): string => {
    const work = (round: number): string => `sh work.sh ${name} ${kind} ${round}`;
    if (!isAgent) return `## ${name}\nagent: exec\n${work(0)}`;
    const rounds = Array.from({ length: ROUNDS }, (_, at) => `$ ${work(at)}\nsdk report done`);
    return `## ${name}\nagent: scripted\n${rounds.join("\nwait\n")}`;
  };
  return `land: main
check: cmd:sh check.sh
check-retries: ${ROUNDS - 1}
retries: ${ROUNDS}
parallel: 4

${task("list-a", "list", false)}
${task("number-a", "number", false)}
${task("list-b", "list", number % 2 === 0)}
${task("number-b", "number", number % 2 === 1)}
## last
agent: exec
after: list-a, number-b
sh work.sh last last 0
`;
}

const POLL_INTERVAL_MS = 200;
const IDENTITY = ["-c", "user.name=Bestir", "-c", "user.email=bestir@localhost"];
/** Each means that the plan will get no further by itself. */
const STOPPED: readonly SessionView["status"][] = ["done", "failed", "aborted", "blocked"];

/** Runs plans whose tasks land, each in a repository of its own. */
export class Landings {
  readonly history: History;
  /** The authors are held to "once" as the other agents are. */
  readonly authors: Checker;
  /** When a task was last seen to change. Null between plans. */
  lastNewsAt: number | null = null;
  readonly #client: Client;
  readonly #env: Readonly<Record<string, string>>;
  #count = 0;
  /** Settles once the latest plan has been judged. */
  #judged: Promise<unknown> = Promise.resolve();

  constructor(client: Client, path: string) {
    this.#client = client;
    // None of the user's git settings apply, such as signing or hooks.
    this.#env = { PATH: path, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    this.history = new History(this.#env);
    this.authors = new Checker(client.home.sessions);
  }

  get findings(): string[] {
    return [...this.history.findings, ...this.authors.findings];
  }

  /** Runs one plan to its end, unless `isCutShort` comes to hold. Throws if it ends undone. */
  runPlan(isCutShort: () => boolean, abandoned: AbortSignal): Promise<void> {
    const run = this.#run(isCutShort, abandoned);
    this.#judged = Promise.allSettled([run]);
    return run;
  }

  /** Waits for the judgement of a plan that has been abandoned. */
  async close(): Promise<void> {
    await this.#judged;
  }

  async #run(isCutShort: () => boolean, abandoned: AbortSignal): Promise<void> {
    const client = this.#client;
    const name = `plan-${++this.#count}`;
    const cwd = await this.#makeRepository(name);
    this.lastNewsAt = performance.now();
    try {
      const options = { name, cwd, text: backlog(this.#count), env: this.#env };
      const { id, tasks } = await insist(() => client.plan(options), abandoned);
      for (const task of tasks) this.authors.watch(task.id as string);
      const done = new Set<string>();
      let seen = "";
      const hasStopped = async (): Promise<boolean> => {
        const fleet = await insist(() => client.list(), abandoned);
        const views = fleet.filter(({ parent }) => parent === id);
        const gist = JSON.stringify(views.map(({ status, summary }) => [status, summary]));
        if (gist !== seen) [seen, this.lastNewsAt] = [gist, performance.now()];
        for (const task of views.filter((one) => one.status === "done" && !done.has(one.id))) {
          done.add(task.id);
          await this.history.expectLanded(cwd, task.name);
        }
        const plan = fleet.find((one) => one.id === id);
        if (plan === undefined || !STOPPED.includes(plan.status)) return isCutShort();
        if (done.size === tasks.length) return true;
        throw new Error(`${name} is ${plan.status}: ${plan.summary}`);
      };
      await until(hasStopped, POLL_INTERVAL_MS, abandoned);
    } finally {
      this.lastNewsAt = null;
      this.authors.close();
      await this.history.close(cwd);
    }
  }

  async #makeRepository(name: string): Promise<string> {
    const folder = join(this.#client.home.root, "repositories", name);
    for (const [file, text] of Object.entries(FILES)) {
      await mkdir(dirname(join(folder, file)), { recursive: true });
      await writeFile(join(folder, file), text);
    }
    const git = (...args: string[]): Promise<string[]> => this.history.git(folder, ...args);
    await git("init", "--quiet", "--template=", "--initial-branch=main");
    await git("add", "--all");
    await git(...IDENTITY, "commit", "--quiet", "--message=start");
    // A target that is checked out is moved in another way than one that is not.
    if (this.#count % 3 === 0) await git("checkout", "--quiet", "--detach");
    return folder;
  }
}
