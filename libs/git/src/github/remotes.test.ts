import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GitHubStandIn } from "../../../../test/support/github/stand-in.ts";
import { GIT_IDENTITY, makeRepository } from "../../../../test/support/repository.ts";
import { gitHubRemotes, pullOfBranch } from "./remotes.ts";

const FORK =
  "git remote add origin git@github.com:me/widget.git; git remote add upstream https://github.com/acme/widget";

function remotesAfter(script) {
  const { folder, env, bin } = new GitHubStandIn();
  fs.appendFileSync(join(env.GH_CONFIG_DIR, "hosts.yml"), "git.corp.example:\n  user: me\n");
  const alias = '#!/bin/sh\n[ "$2" = work ] && echo hostname github.com || echo hostname "$2"';
  fs.writeFileSync(join(bin, "ssh"), alias, { mode: 0o755 });
  const cwd = join(folder, "work");
  makeRepository(cwd, { ...env, ...GIT_IDENTITY })(script);
  return gitHubRemotes(cwd, env);
}

test.each([
  ["git remote add origin https://me:s3cret@github.com/acme/widget.git/", "github.com/acme/widget"],
  ["git remote add origin ssh://git@ssh.github.com:443/acme/wid.get", "github.com/acme/wid.get"],
  ["git remote add origin git@work:acme/widget.git", "github.com/acme/widget"],
  [
    "git remote add origin hub:widget; git config url.https://github.com/acme/.insteadOf hub:",
    "github.com/acme/widget",
  ],
  ["git remote add origin https://git.corp.example/acme/widget", "git.corp.example/acme/widget"],
  [FORK, "github.com/acme/widget"],
  [`${FORK}; git config remote.origin.gh-resolved base`, "github.com/me/widget"],
  ["git remote add origin https://github.evil.example/acme/widget", null],
  ["git remote add origin git@gitlab.example:acme/widget", null],
  ["git remote add origin /srv/acme/widget.git", null],
  ["", null],
])("after `%s` the repository is %s", async (script, name) => {
  const remotes = await remotesAfter(script);
  expect(remotes && Object.values(remotes.repository).join("/")).toBe(name);
});

test("a branch may be in any remote's repository, and one that was checked out by number is that", async () => {
  const remotes = await remotesAfter(`${FORK}; git config branch.theirs.merge refs/pull/7/head`);
  expect(pullOfBranch(remotes, "main")).toEqual({ branch: "main", owners: ["me", "acme"] });
  expect(pullOfBranch(remotes, "theirs")).toBe(7);
});
