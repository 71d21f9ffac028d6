// A stand-in for GitHub's server, for the real `gh` to talk to. This file is what it holds and how a
// test changes that. `graph.ts` answers GraphQL, and `server.ts` has HTTP, REST and the rate limit.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { removeWhileInUse } from "../fleet.ts";
import { GIT_IDENTITY } from "../repository.ts";
import { serve } from "./server.ts";

export const REMOTE = "https://github.com/acme/widget.git";

/** The repository acme/widget, as the user "me" sees it. */
export class GitHubStandIn {
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-github-")));
  pulls = [];
  issues = [];
  runs = [];
  statuses = [];
  /** By login. Anybody else may only read. */
  permissions = { me: "write", alice: "write" };
  rules = { review: false, upToDate: false, queue: false, autoMerge: true };
  mayReadChecks = true;
  /** Each with its `name`, the `points` that it cost, and its `status`. */
  requests = [];
  /** May give a `{ status, headers, body }` to send instead. It gets the request, and a way to answer it. */
  intercept = null;
  #count = 0;
  #merges = new Map();

  /** With `afterAll` for `whenOver`, it lasts for all the tests of a file. */
  constructor(whenOver = onTestFinished) {
    if (!process.env.GH_BIN) throw new Error("Run these tests with `npm test`.");
    const [socket, config] = [join(this.folder, "socket"), join(this.folder, "gh-config")];
    this.bin = join(this.folder, "bin");
    for (const folder of [config, this.bin]) fs.mkdirSync(folder);
    fs.symlinkSync(process.env.GH_BIN, join(this.bin, "gh"));
    const settings = `version: "1"\nhttp_unix_socket: ${socket}\ntelemetry: disabled\n`;
    fs.writeFileSync(join(config, "config.yml"), settings);
    const login = "user: me\n  oauth_token: dummy\n  users:\n    me:\n      oauth_token: dummy";
    fs.writeFileSync(join(config, "hosts.yml"), `github.com:\n  ${login}\n`);
    /** All that `gh` needs to reach it, and nothing else of this machine's. */
    this.env = { PATH: `${this.bin}:/usr/bin:/bin`, HOME: this.folder, GH_CONFIG_DIR: config };
    const server = serve(this).listen(socket);
    whenOver(async () => {
      server.closeAllConnections();
      server.close();
      await removeWhileInUse(this.folder);
    });
  }

  /** Has the `gh` of a fleet that is yet to start talk to this. */
  serve(fleet) {
    fs.symlinkSync(process.env.GH_BIN, join(fleet.bin, "gh"));
    fleet.env.GH_CONFIG_DIR = this.env.GH_CONFIG_DIR;
    return this;
  }

  /** A script that makes this the `origin` of a checkout, with a real repository behind it. */
  get asOrigin() {
    return `git clone -q --bare . ${this.#bare}; git remote add origin ${REMOTE}
      git config url.${this.#bare}.insteadOf ${REMOTE}; git fetch -q origin`;
  }

  get #bare() {
    return join(this.folder, "widget.git");
  }

  git(...args) {
    const env = { ...this.env, ...GIT_IDENTITY };
    return execFileSync("git", ["-C", this.#bare, ...args], { env, encoding: "utf8" }).trim();
  }

  /** Null for a branch that it lacks. */
  tipOf(branch) {
    const path = join(this.#bare, "refs/heads", branch);
    if (fs.existsSync(path)) return fs.readFileSync(path, "utf8").trim();
    return fs.existsSync(this.#bare)
      ? this.git("for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`) || null
      : null;
  }

  headOf(pull) {
    return pull.sha ?? this.tipOf(pull.branch);
  }

  /** The tree that merging it would give, or null for a conflict. */
  mergedTree(pull) {
    const sides = [this.tipOf(pull.base), this.headOf(pull)];
    if (!this.#merges.has(sides.join())) {
      const args = ["-C", this.#bare, "merge-tree", "--write-tree", ...sides];
      const { status, stdout } = spawnSync("git", args, { env: this.env, encoding: "utf8" });
      this.#merges.set(sides.join(), status === 0 ? stdout.trim() : null);
    }
    return this.#merges.get(sides.join());
  }

  /** With a `sha` it needs no repository. */
  open(fields) {
    const number = fields.number ?? this.pulls.length + 1;
    const pull = {
      ...{
        number,
        title: "Feature",
        branch: "feature",
        owner: "acme",
        base: "main",
        state: "OPEN",
      },
      ...{ url: `https://github.com/acme/widget/pull/${number}`, reviews: [], comments: [] },
      ...{ removals: [], changes: 0, ...fields },
    };
    this.pulls.push(pull);
    return pull;
  }

  /** `jobs` gives each job's conclusion by its name, or "" while it runs. */
  run(sha, jobs, fields = {}) {
    const results = Object.values(jobs);
    const worst = ["", "failure", "cancelled", "success", "skipped"].find((one) =>
      results.includes(one),
    );
    const run = {
      ...{ id: 9_000_000_000 + ++this.#count, sha, workflow: "CI", event: "pull_request" },
      ...{ branch: "feature", conclusion: worst ?? "", log: "", ...fields },
      jobs: Object.entries(jobs).map(([name, conclusion]) => ({
        id: ++this.#count,
        name,
        conclusion,
      })),
    };
    this.runs.push(run);
    return run;
  }

  /** Runs a workflow again, which replaces what it showed. */
  rerun(run, jobs) {
    this.runs.splice(this.runs.indexOf(run), 1);
    const { jobs: _, conclusion: __, ...same } = run;
    return this.run(run.sha, jobs, same);
  }

  status(sha, context, state) {
    this.statuses.push({ sha, context, state });
  }

  /** `comments` are each `{ path, line, body }`. */
  review(pull, by, state, body = "", comments = []) {
    pull.reviews.push({ id: `review-${++this.#count}`, by, state, body, comments });
    pull.changes++;
  }

  comment(pull, by, body, at = 0) {
    pull.comments.push({ id: `comment-${++this.#count}`, by, body, at });
    pull.changes++;
  }

  /** Squashes it onto its base, and deletes its branch. */
  merge(pull) {
    const sha = this.headOf(pull);
    const base = this.tipOf(pull.base);
    const commit = this.git(
      "commit-tree",
      this.mergedTree(pull),
      "-p",
      base,
      "-m",
      `${pull.title} (#${pull.number})`,
    );
    this.git("update-ref", `refs/heads/${pull.base}`, commit, base);
    this.git("update-ref", `refs/pull/${pull.number}/head`, sha);
    this.git("update-ref", "-d", `refs/heads/${pull.branch}`);
    Object.assign(pull, {
      state: "MERGED",
      sha,
      mergeCommit: commit,
      autoMerge: null,
      isQueued: false,
    });
    return commit;
  }

  /** The requests so far that had this name. */
  asked(name) {
    return this.requests.filter((request) => request.name === name);
  }
}
