import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GIT_IDENTITY, makeRepository } from "../../../../test/support/repository.ts";
import { noteByProducts, sortChanges } from "../worktrees/by-products.ts";
import { unpushedSubmodules } from "../worktrees/submodules.ts";
import { returnToAuthor } from "./author.ts";
import { commitLeftovers } from "./leftovers.ts";

const SUBMODULE = `git config --global protocol.file.allow always; git clone -q . ../inner
  git submodule -q add ../inner; git commit -qm inner`;

function setUp(before = "") {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-leftovers-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: folder, ...GIT_IDENTITY };
  const path = join(folder, "work");
  const sh = makeRepository(path, env);
  sh(before);
  const base = sh("git rev-parse HEAD");
  const committed = async (options) => {
    const { commit } = await commitLeftovers(path, env, "left", options);
    return sh(`git diff --name-only ${base} ${commit}`).replaceAll("\n", " ");
  };
  return { path, env, sh, base, committed };
}

test.each([
  ["edits and makes files", "echo x >> src/file; touch made", "touch 'o*n'", "o*n"],
  ["deletes a file", "rm src/file", "touch own", "own"],
  ["edits what the author then edits", "echo x >> src/file", "echo y >> src/file", "src/file"],
  ["makes what the author stages", "touch made other", "git add made", "made"],
  ["makes a file, and the author deletes one", "touch made", "rm src/file", "src/file"],
  ["moves a submodule", "git -C inner commit -qm x --allow-empty", "touch own", "own", SUBMODULE],
])(
  "after a set-up that %s, only the author's work is committed",
  async (_, setup, work, files, before) => {
    const { path, env, sh, committed } = setUp(before);
    sh(setup);
    await noteByProducts(path, env);
    sh(work);
    expect(await committed()).toBe(files);
  },
);

test("a file that the author had changed stays its own, although a check rewrites it", async () => {
  const { path, env, sh, committed } = setUp();
  sh("echo mine > own");
  const { own } = await sortChanges(path, env);
  sh("echo formatted > own; touch coverage");
  await noteByProducts(path, env, { own });
  expect(await committed()).toBe("own");
});

test("what changed beside a running author is left out only once that done has been decided", async () => {
  const { path, env, sh, committed } = setUp();
  sh("touch late");
  expect(await noteByProducts(path, env, { during: "r1" })).toEqual(["late"]);
  expect(await committed({ isDecided: () => true })).toBe("");
  expect(await committed({ isDecided: () => false })).toBe("late");
});

test("a submodule may move only to a commit that its remote has", async () => {
  const { path, env, sh, base } = setUp(SUBMODULE);
  sh("git -C inner commit -qm mine --allow-empty; git -C inner tag v1; git commit -qam moved");
  expect(await unpushedSubmodules(path, env, base, "HEAD")).toEqual(["inner"]);
  sh("git -C inner push -q origin v1");
  expect(await unpushedSubmodules(path, env, base, "HEAD")).toEqual([]);
});

test("a submodule that the target has moved is not moved back by the author's next commit", async () => {
  const { path, env, sh, base, committed } = setUp(SUBMODULE);
  const onto = sh(`git -C inner commit -qm theirs --allow-empty; git commit -qam moved
    git rev-parse HEAD; git reset -q --hard ${base}; git submodule -q update`);
  await returnToAuthor(path, env, { work: base, onto, name: "main" });
  expect(await committed()).toBe("inner");
});
