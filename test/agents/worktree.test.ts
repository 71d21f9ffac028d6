import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GIT_IDENTITY, makeRepository } from "../support/repository.ts";
import { AGENTS, fleetFor } from "./agents.ts";

test.each(AGENTS)(
  "$kind works in a trusted repository's worktree, and resumes there after a clean",
  async (agent) => {
    const { fleet, model, start } = await fleetFor(agent, {
      ...GIT_IDENTITY,
      BESTIR_PARK_AFTER: "300ms",
    });
    const sh = makeRepository(fleet.cwd, fleet.env);
    const script = (name, text) => {
      fs.writeFileSync(join(fleet.folder, name), text);
      return `sh ${join(fleet.folder, name)}`;
    };
    const work = 'echo work > new; git add new && git commit -qm new; bestir report done "$?"';
    model
      .on(/THE-TASK/, script("first", work))
      .on(/GO-ON/, script("more", 'bestir report done "$(cat new)"'));
    const id = await start("worker", "THE-TASK", "--worktree");
    const first = await fleet.until(id, { status: "done", terminal: null });

    // Codex's default sandbox keeps a repository's git folder read-only.
    expect(first.outcome.text === "0").toBe(agent.kind !== "codex");
    sh("git add new; git commit -qm rest --allow-empty", first.cwd);
    sh(`git merge -q ${first.worktree.branch}`);
    await expect.poll(() => fleet.client.clean()).toMatchObject([{ removed: true }]);

    await fleet.client.send(id, "GO-ON");
    await fleet.until(id, { outcome: { text: "work" }, agentSessionId: first.agentSessionId });
  },
);

test("codex is blocked in the worktree of a repository that it does not trust", async () => {
  const { fleet, start } = await fleetFor(AGENTS.find(({ kind }) => kind === "codex"));
  const stranger = join(fleet.folder, "stranger");
  makeRepository(stranger, { ...fleet.env, ...GIT_IDENTITY });
  const id = await start("worker", "THE-TASK", "--worktree", "--cwd", stranger);
  await fleet.until(id, {
    status: "blocked",
    summary: expect.stringMatching(/Trust this folder/i),
  });
});
