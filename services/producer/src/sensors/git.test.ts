import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createGitSensor } from "./git.ts";
import { readGit, withoutCredentials } from "./read-git.ts";
import { GIT_ENV, git, listen, newRepo, scratchFolder } from "./sensors.testlib.ts";

const NEVER_MS = 3_600_000;
const read = async (folder: string, env = {}) =>
  (await readGit(folder, { ...GIT_ENV, ...env })).reading;
const watch = (folder: string, pollMs = 20) =>
  listen(createGitSensor({ env: GIT_ENV, pollMs }), folder);

test.each(["plain", "a b#c?d%20é", "-dash", "line\nbreak "])(
  "a repository named %j is read from a subfolder before its first commit",
  async (name) => {
    const root = newRepo(name);
    mkdirSync(join(root, "sub"));
    const git = { repoRoot: root, mainRepoRoot: root, repoName: name, isWorktree: false };
    expect(await read(join(root, "sub"))).toEqual({
      git: { ...git, branch: "main", remoteUrl: null },
    });
  },
);

test("a folder reached through a link is not taken for a worktree", async () => {
  const root = newRepo();
  mkdirSync(join(root, "sub"));
  const link = join(scratchFolder(), "link");
  symlinkSync(join(root, "sub"), link);
  expect((await read(link)).git).toMatchObject({ repoRoot: root, isWorktree: false });
});

test("a worktree has its own branch and its main repository's name and remote", async () => {
  const root = newRepo("project");
  git(root, "commit", "--allow-empty", "-m", "first");
  git(root, "worktree", "add", "-b", "feature/x", "../linked");
  const linked = join(root, "../linked");
  const { latest } = watch(linked);
  const tree = { repoRoot: linked, mainRepoRoot: root, repoName: "project", isWorktree: true };
  await expect.poll(latest).toMatchObject({ git: { ...tree, branch: "feature/x" } });
  git(root, "remote", "add", "a-fork", "https://example.com/fork.git");
  git(root, "remote", "add", "origin", "https://me:hunter2@example.com/r.git");
  await expect.poll(() => latest()?.git?.remoteUrl).toBe("https://example.com/r.git");
  git(linked, "checkout", "--detach");
  await expect.poll(() => latest()?.git?.branch).toBeNull();
});

test("a branch change is heard through file events alone", async () => {
  const root = newRepo();
  const { latest } = watch(root, NEVER_MS);
  await expect.poll(() => latest()?.git?.branch).toBe("main");
  git(root, "checkout", "-b", "next");
  await expect.poll(() => latest()?.git?.branch).toBe("next");
});

test("a repository made above a folder is found, and lost with the folder", async () => {
  const root = scratchFolder();
  const folder = join(root, "sub");
  mkdirSync(folder);
  const { latest } = watch(folder);
  await expect.poll(latest).toEqual({ git: null });
  git(root, "init");
  await expect.poll(() => latest()?.git?.repoRoot).toBe(root);
  rmSync(folder, { recursive: true });
  await expect.poll(latest).toEqual({ git: null });
  mkdirSync(folder);
  await expect.poll(() => latest()?.git?.repoRoot).toBe(root);
});

test("a branch change is heard while events never let up", async () => {
  const root = newRepo();
  const { latest } = watch(root, NEVER_MS);
  await expect.poll(latest).toBeDefined();
  const churn = setInterval(() => writeFileSync(join(root, ".git/config"), "", { flag: "w" }), 2);
  try {
    git(root, "checkout", "-b", "next");
    await expect.poll(() => latest()?.git?.branch).toBe("next");
  } finally {
    clearInterval(churn);
  }
});

test("listeners of one folder share a reading, and one that stops hears no more", async () => {
  const root = newRepo();
  const sensor = createGitSensor({ env: GIT_ENV, pollMs: NEVER_MS });
  const first = listen(sensor, root);
  await expect.poll(first.latest).toBeDefined();
  const second = listen(sensor, root);
  await expect.poll(second.latest).toBe(first.latest());
  first.stop();
  git(root, "checkout", "-b", "next");
  await expect.poll(() => second.latest()?.git?.branch).toBe("next");
  expect(first.heard).toHaveLength(1);
});

test("git that is missing or fails is an error, not the absence of a repository", async () => {
  const root = newRepo();
  expect(await read(root, { PATH: scratchFolder() })).toEqual({
    git: null,
    error: "git not found",
  });
  writeFileSync(join(root, ".git/config"), "[broken");
  expect(await read(root)).toEqual({ git: null, error: expect.stringContaining("bad config") });
});

test("there is no working tree inside .git, nor where only GIT_DIR says so", async () => {
  const root = newRepo();
  expect(await read(join(root, ".git"))).toEqual({ git: null });
  expect(await read(scratchFolder(), { GIT_DIR: join(root, ".git") })).toEqual({ git: null });
});

test.each([
  ["https://token@example.com/a/b.git", "https://example.com/a/b.git"],
  ["https://me:p@s/s@example.com:8443/a?token=x", "https://example.com:8443/a"],
  ["ssh://git:secret@example.com/a", "ssh://git@example.com/a"],
  ["git@example.com:a/b.git", "git@example.com:a/b.git"],
  ["me:secret@example.com:a", "me@example.com:a"],
  ["/srv/a@b:c.git", "/srv/a@b:c.git"],
])("the remote %s is kept as %s", (url, kept) => {
  expect(withoutCredentials(url)).toBe(kept);
});
