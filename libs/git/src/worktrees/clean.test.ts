import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Home, newId } from "@bestir/machine";
import { expect, onTestFinished, test } from "vitest";
import { GIT_IDENTITY, makeRepository } from "../../../../test/support/repository.ts";
import { cleanWorktrees } from "./clean.ts";
import { ensureWorktree } from "./make.ts";
import { planWorktree } from "./plan.ts";

const COMMIT = "echo work > new; git add new; git commit -qm work";
const SUBMODULE =
  "git -c protocol.file.allow=always submodule -q add $HOME/repository sub; git commit -qm sub; main merge -q $B";
const MADE = { base: expect.stringMatching(/^[0-9a-f]{40}$/) };

/** A repository, and one session's worktree of it. In a script, `main` runs git in the repository. */
async function setUp(before = "", hookTimeoutMs = undefined) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-worktree-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: folder, ...GIT_IDENTITY };
  const [home, repository] = [new Home(join(folder, "home")), join(folder, "repository")];
  await home.create();
  const sh = makeRepository(repository, env);
  sh(before);
  const id = newId();
  const plan = await planWorktree(home, env, repository, { session: id, name: "A task!" });
  const { path, branch } = plan.worktree;
  const limits = { signal: new AbortController().signal, timeoutMs: hookTimeoutMs };
  const ensure = () => ensureWorktree(home, { id, name: "task", env, ...plan, ...limits });
  const made = await ensure();
  const inside = (script) =>
    sh(`B=${branch}; main() { git -C ${repository} "$@"; }; ${script}`, path);
  const clean = async (options = {}, occupants = async () => []) =>
    (await cleanWorktrees(home, env, options, occupants))[0];
  return { path, branch, made, sh, inside, ensure, clean };
}

test.each([
  ["a staged change", "echo two > src/file; git add .", /uncommitted changes to src\/file/],
  [
    "untracked files that git is set to hide",
    "git config status.showUntrackedFiles no; touch x",
    /untracked files: x/,
  ],
  ["an ignored file", "touch notes.local", /ignored files: notes.local/],
  [
    "an edit that git is told to overlook",
    "git update-index --assume-unchanged src/file; echo two > src/file",
    /not to check src\/file/,
  ],
  ["a stash", "echo two > src/file; git stash -q", /a stash/],
  ["a lock", "git worktree lock .", /locked/],
  ["a bisect", "git bisect start", /a bisect is under way/],
  ["a detached commit", `git checkout -q --detach; ${COMMIT}`, /the detached commit/],
  [
    "a detached commit that was left",
    `git checkout -q --detach; ${COMMIT}; git checkout -q $B`,
    /the detached commit/,
  ],
  [
    "work on a branch that it has left",
    `${COMMIT}; git checkout -qb other main`,
    /^bestir\/a-task-\w+ is neither/,
  ],
  ["work on a branch that it has made", `git checkout -qb other; ${COMMIT}`, /^other is neither/],
  [
    "work that only its child's branch has",
    `${COMMIT}; git branch bestir/child-0123456789`,
    /neither merged/,
  ],
  [
    "more work after a squash",
    `${COMMIT}; main merge -q --squash $B; main commit -qm all; echo more >> new; git commit -qam more`,
    /neither merged/,
  ],
  [
    "a submodule's own branch",
    `${SUBMODULE}; cd sub; git checkout -qb own; ${COMMIT}; git checkout -q -`,
    /submodule or repository inside: sub/,
  ],
  [
    "a commit that only a submodule's own tag holds",
    `${SUBMODULE}; cd sub; git checkout -q --detach; ${COMMIT}; git tag mine; git checkout -q -`,
    /submodule or repository inside: sub/,
  ],
  ["no link to its repository", "git init -q $HOME; rm .git", /^unknown: .*not a git repository/],
])("a worktree with %s is kept", async (_, script, reason) => {
  const { path, inside, clean } = await setUp();
  inside(script);
  expect(await clean()).toMatchObject({ removed: false, reasons: [expect.stringMatching(reason)] });
  expect(fs.existsSync(join(path, "src/file"))).toBe(true);
});

test.each([
  ["never used", ""],
  ["merged", `${COMMIT}; main merge -q $B`],
  [
    "squashed",
    `${COMMIT}; main merge -q --squash $B; main commit -qm all; main commit -qm later --allow-empty`,
  ],
  [
    "pushed",
    `${COMMIT}; git init -q --bare $HOME/remote; git remote add origin $HOME/remote; git push -q origin $B`,
  ],
])("a worktree that was %s goes, and comes back as it was", async (_, script) => {
  const { path, branch, sh, inside, ensure, clean } = await setUp();
  inside(script);
  const tip = inside("git rev-parse HEAD");
  expect(await clean({ dryRun: true })).toMatchObject({ removed: true });
  expect(fs.existsSync(path)).toBe(true);
  expect(await clean()).toMatchObject({ removed: true, reasons: [] });
  expect(fs.existsSync(path)).toBe(false);
  expect(sh(`git worktree list | wc -l; git rev-parse ${branch}`)).toBe(`1\n${tip}`);
  expect(await clean()).toBeUndefined();

  sh(`git branch -qD ${branch}`);
  expect(await ensure()).toEqual(MADE);
  expect(inside("git branch --show-current; git rev-parse HEAD")).toBe(`${branch}\n${tip}`);
});

test("a worktree goes with its submodule, if that one's remote has all its commits", async () => {
  const release = `git checkout -q --detach; ${COMMIT}; git tag on-no-branch; git checkout -q main`;
  const { path, inside, clean } = await setUp(release);
  inside(`${SUBMODULE}; git -C sub fetch -q --tags`);
  expect(await clean()).toMatchObject({ removed: true, reasons: [] });
  expect(fs.existsSync(path)).toBe(false);
});

test("--ignored lets a build go, but not a repository inside it", async () => {
  const { path, inside, clean } = await setUp();
  inside("mkdir -p build.local/dependency; git init -q build.local/dependency");
  expect((await clean({ ignored: true })).reasons).toEqual([
    expect.stringContaining("build.local/dependency"),
  ]);
  inside("rm -r build.local/dependency/.git; touch build.local/output");
  await clean({ ignored: true });
  expect(fs.existsSync(path)).toBe(false);
});

test("a session that is reopened during a clean, or that cannot be seen, keeps its worktree", async () => {
  const { path, clean } = await setUp();
  const looks = [[], [{ who: "its session", folder: join(path, "src") }]];
  expect((await clean({}, async () => looks.shift())).reasons).toEqual(["in use by its session"]);
  await expect(clean({}, () => Promise.reject(new Error("no bus")))).rejects.toThrow("no bus");
  expect(fs.existsSync(path)).toBe(true);
});

test("a checkout that failed is made again, and one that has been used never is", async () => {
  const { path, made, sh, inside, ensure } = await setUp(
    `echo '* filter=big' > .git/info/attributes; git config filter.big.required true; git config filter.big.smudge 'touch half; false'; git config filter.big.clean cat`,
  );
  expect(made.message).toMatch(/Cannot make the worktree .*filter/);
  sh("rm .git/info/attributes");
  expect(await ensure()).toEqual(MADE);
  expect(inside("git status --porcelain; touch mine")).toBe("");
  fs.rmSync(`${path}.json`);
  expect(await ensure()).toEqual(MADE);
  expect(inside("git status --porcelain")).toBe("?? mine");
});

const withHook = (script, folder = ".git/hooks") =>
  `mkdir -p ${folder}; cat > ${folder}/post-checkout <<'EOF'\n${script}\nEOF\nchmod +x ${folder}/post-checkout`;

test.each([
  ["is not found", "no-such-tool", /exited with code 127\.\n.*no-such-tool.*not found$/],
  ["prints 20 MB", "yes | head -c 20000000; echo last; exit 1", /code 1\.\n[y\n]{2995}last$/],
  ["hangs", "sleep 600", /was stopped after/, 1_000],
  ["is killed", "kill -9 $$", /was ended by SIGKILL/],
])("a hook that %s runs once, and the checkout stands", async (_, script, warning, limitMs) => {
  const { made, inside, ensure } = await setUp(
    withHook(`echo ran >> runs.local; ${script}`),
    limitMs,
  );
  expect(made).toEqual({ ...MADE, warning: expect.stringMatching(warning) });
  expect(await ensure()).toEqual(made);
  expect(inside("git status --porcelain; cat src/file runs.local")).toBe("one\nran");
});

test("a hook in a relative hooksPath gets git's arguments, and its background job goes on", async () => {
  const job = "(until [ -e go ] || [ ! -e src ]; do sleep 0.05; done; echo late; touch alive) &";
  const { path, made, inside } = await setUp(
    `git config core.hooksPath .husky; ${withHook(`echo "$@" > given; ${job}`, ".husky")}`,
  );
  expect(made).toEqual(MADE);
  expect(inside("cat given; touch go")).toBe(`${"0".repeat(40)} ${inside("git rev-parse HEAD")} 1`);
  await expect.poll(() => fs.existsSync(join(path, "alive"))).toBe(true);
});

test("a worktree that was deleted by hand is made again, beside a branch called bestir too", async () => {
  const { path, branch, inside, ensure } = await setUp("git branch bestir");
  inside(COMMIT);
  fs.rmSync(path, { recursive: true });
  expect(await ensure()).toEqual(MADE);
  expect(inside("git branch --show-current; cat new")).toBe(`${branch}\nwork`);
});

test("what a crash left half made is made again", async () => {
  const { path, inside, ensure } = await setUp();
  inside(
    `git worktree lock --reason initializing .; rm src/file; sed -i.old s/ready/making/ ${path}.json`,
  );
  expect(await ensure()).toEqual(MADE);
  expect(inside("git status --porcelain")).toBe("");
});

test("a worktree that was moved away during a launch keeps its work when it is moved back", async () => {
  const { path, sh, inside, ensure } = await setUp();
  inside("touch mine");
  sh(`git worktree move ${path} $HOME/away`);
  expect((await ensure()).message).toMatch(/already (checked out|used by worktree) at .*away/);
  sh(`git worktree move $HOME/away ${path}`);
  expect(await ensure()).toEqual(MADE);
  expect(inside("git status --porcelain")).toBe("?? mine");
});
