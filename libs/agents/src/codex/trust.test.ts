import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GIT_IDENTITY, makeRepository } from "../../../../test/support/repository.ts";
import { trustRootsOf } from "../trust.ts";
import { withRepositoryTrust } from "./trust.ts";

test("a worktree goes by its repository, and a folder that only claims to be one does not", async () => {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-trust-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: folder, ...GIT_IDENTITY };
  const [main, linked, copy] = ["main", "linked", "copy"].map((name) => join(folder, name));
  makeRepository(main, env)(`git worktree add -q ${linked}; cp -R ${linked} ${copy}`);
  expect(await trustRootsOf(join(linked, "src"), env)).toEqual([linked, main]);
  expect(await trustRootsOf(copy, env)).toEqual([]);
  expect(await trustRootsOf(folder, env)).toEqual([]);
});

test("the user's nearest answer counts, and none is made up", () => {
  const shown = (projects) =>
    withRepositoryTrust({ config: { projects } }, "/tree/src", ["/tree", "/main"]).config.projects;
  expect(shown({ "/main": "yes" })["/tree/src"]).toBe("yes");
  expect(shown({ "/main": "yes", "/tree": "no" })["/tree/src"]).toBe("no");
  expect(shown({ "/main": "yes", "/tree/src": "no" })["/tree/src"]).toBe("no");
  expect(shown({ "/other": "yes" })).toEqual({ "/other": "yes" });
});
