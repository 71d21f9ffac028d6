import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project } from "./support/project.ts";

const LAND = { land: "main" };

describe("--land", () => {
  test("lands exactly the commit that passed, leaves the user's things alone, and tidies up", async () => {
    const { fleet, client, sh, run, ends, log } = await project({
      "a.txt": "one\n",
      "b.txt": "b\n",
    });
    sh(
      "echo stashed >> b.txt; git stash -q; echo staged > s.txt; git add s.txt; echo edit >> b.txt",
    );
    const before = sh("git status --porcelain; git stash list");
    const seen = join(fleet.folder, "seen");
    const check = `cmd:test -f new.txt && echo "$(git rev-parse HEAD) $PWD" >> ${seen}`;
    const script =
      "echo x > broken; git add -A; git commit -qm first; rm broken; echo new > new.txt";
    const id = await run("task", script, { ...LAND, checks: [check] });

    const { landed, cwd } = await ends(id);
    expect(sh("git rev-parse main")).toBe(landed);
    const [commit, folder] = fs.readFileSync(seen, "utf8").trim().split("\n").at(-1).split(" ");
    expect(commit).toBe(landed);
    expect([cwd, fleet.cwd]).not.toContain(folder);
    // The commit that would have failed the check is on no branch.
    expect(log()).toEqual(["start", "first"]);
    expect(fleet.read("new.txt")).toBe("new\n");
    expect(sh("git status --porcelain; git stash list")).toBe(before);
    await expect.poll(() => sh("git worktree list | wc -l; git branch")).toBe("1\n* main");

    sh("git commit -qm later s.txt");
    expect((await client.send(id, "cat s.txt > copy.txt")).freshBase).toBe("main");
    expect((await ends(id)).checks.map(({ check }) => check)).toEqual([check, "land:main"]);
    expect(fleet.read("copy.txt")).toBe("staged\n");
  });

  test("a conflict wakes its author in a worktree that is ready, while the queue goes on", async () => {
    const { fleet, sh, run, ends, log } = await project();
    const [first, mend] = [fleet.gate("first"), fleet.gate("mend")];
    const script = [
      `$ echo mine > a.txt; ${first.wait}`,
      ...["report done edited", "wait", `$ cp a.txt ${fleet.folder}/marked; git add a.txt`],
      ...[
        "report done careless",
        "wait",
        `$ ${mend.wait}; echo both > a.txt`,
        "report done mended",
      ],
    ];
    const id = await run("author", script.join("\n"), { ...LAND, agent: "scripted" });
    await fleet.until(id, { status: "working" });
    await ends(await run("rival", "echo theirs > a.txt", LAND));
    first.open();
    await fleet.untilWakes(id, [{ kind: "refused" }, { kind: "refused" }]);
    await ends(await run("bystander", "echo c > c.txt", LAND));
    expect(sh("git show main:a.txt")).toBe("theirs");
    mend.open();

    const turns = fleet.turnsOf(await ends(id));
    expect(turns[1]).toMatch(
      /conflicts with main[\s\S]*a\.txt[\s\S]*is being merged in your worktree/,
    );
    expect(turns[2]).toMatch(/Conflict markers are left in:\n> a\.txt/);
    expect(fs.readFileSync(join(fleet.folder, "marked"), "utf8")).toMatch(
      /<{7}.*\nmine\n={7}\ntheirs/,
    );
    expect(fleet.read("a.txt")).toBe("both\n");
    expect(log()).toEqual(["start", "rival", "bystander", "author"]);
  });

  test("work that passes alone and fails on top of the target does not land, and rounds are bounded", async () => {
    const { fleet, run, ends, log } = await project();
    const gate = fleet.gate("go");
    const checks = ["cmd:! { test -f x && test -f y; } || { echo x meets y; exit 1; }"];
    const script = `$ touch y; ${gate.wait}\nreport done\nwait\nreport done`;
    const id = await run("y", script, {
      ...LAND,
      checks,
      agent: "scripted",
      exits: { checkRetries: 1 },
    });
    await fleet.until(id, { status: "working" });
    await ends(await run("x", "touch x", { ...LAND, checks }));
    gate.open();
    const session = await ends(id, "failed");
    expect(fleet.turnsOf(session)[1]).toMatch(
      /on top of main[\s\S]*x meets y[\s\S]*now has main merged in/,
    );
    expect(session).toMatchObject({ landed: null, outcome: { limit: "checks" } });
    expect(log()).toEqual(["start", "x"]);
  });

  test("the user's edits in the way hold that landing alone, and the inbox says why", async () => {
    const { fleet, client, sh, run, ends, log } = await project();
    sh("git config merge.autoStash true; echo precious > a.txt");
    const id = await run("blocked", "echo agent > a.txt", LAND);
    await expect
      .poll(() => client.inbox())
      .toMatchObject([{ text: expect.stringMatching(/in the way[\s\S]*a\.txt/) }]);
    await ends(await run("other", "touch b", LAND));
    expect([fleet.read("a.txt"), sh("git stash list")]).toEqual(["precious\n", ""]);
    expect((await client.show(id)).status).toBe("waiting");
    sh("git checkout -q a.txt");
    await ends(id);
    expect(log()).toEqual(["start", "other", "blocked"]);
    expect(await client.inbox()).toEqual([]);
  });

  test("a target that is checked out elsewhere, or nowhere, moves too, oldest first", async () => {
    const { fleet, sh, run, ends, log } = await project();
    sh("git branch nowhere; git worktree add -q -b elsewhere ../elsewhere");
    await ends(await run("there", "touch t", { land: "elsewhere" }));
    expect(sh("git status --porcelain; ls", join(fleet.folder, "elsewhere"))).toBe("a.txt\nt");

    const gate = fleet.gate("candidate");
    const checks = [`cmd:case $PWD in */landing/*) ${gate.wait};; esac`];
    const ids = [];
    for (const name of ["one", "two", "three"]) {
      ids.push(await run(name, `touch ${name}`, { land: "nowhere", checks }));
      await fleet.until(ids.at(-1), {
        checks: [{ result: "pass" }, { summary: "it is in the queue" }],
      });
    }
    gate.open();
    for (const id of ids) await ends(id);
    expect([log("nowhere"), log()]).toEqual([["start", "one", "two", "three"], ["start"]]);
  });

  test("origin/main is pushed to and never forced, and a refused push is in the inbox", async () => {
    const { fleet, client, sh, run, ends, log } = await project();
    sh(`git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin
      printf '#!/bin/sh\\necho main is protected; exit 1' > ../hook; chmod +x ../hook`);
    sh("cp ../hook ../origin/hooks/pre-receive");
    const id = await run("pushed", "touch p", { land: "origin/main" });
    await expect
      .poll(() => client.inbox())
      .toMatchObject([{ text: expect.stringContaining("main is protected") }]);
    sh(`git clone -q ../origin ../colleague; cd ../colleague; touch c; git add c; git commit -qm colleague
      git -C ../origin fetch -q ../colleague main:main; rm ../origin/hooks/pre-receive`);
    const { landed } = await ends(id);
    expect(sh("git rev-parse main", join(fleet.folder, "origin"))).toBe(landed);
    expect([log("origin/main"), log()]).toEqual([["start", "colleague", "pushed"], ["start"]]);
  });

  test("after a crash just behind the move, git is asked, and nothing lands twice", async () => {
    const { fleet, sh, run, ends, log } = await project();
    const gate = fleet.gate("moved");
    fs.writeFileSync(join(fleet.cwd, ".git/hooks/post-merge"), `#!/bin/sh\n${gate.wait}`, {
      mode: 0o755,
    });
    const runs = join(fleet.folder, "runs");
    const id = await run("once", "echo more >> a.txt", {
      ...LAND,
      checks: [`cmd:echo >> ${runs}`],
    });
    await expect.poll(log).toEqual(["start", "once"]);
    await fleet.kill(await fleet.pidOf("runner"));
    gate.open();
    await fleet.up();
    expect((await ends(id)).landed).toBe(sh("git rev-parse main"));
    expect([log(), fs.readFileSync(runs, "utf8")]).toEqual([["start", "once"], "\n\n"]);
  });

  test("the next landing does not wait while an author's worktree is brought up to date", async () => {
    const { fleet, client, sh, write, run, ends, log } = await project();
    const [slow, reached] = [fleet.gate("slow"), join(fleet.folder, "reached")];
    const hook = ".git/hooks/reference-transaction";
    const isFollowing = "grep -q bestir/first && git cat-file -e main:b.txt 2>/dev/null";
    write(hook, `#!/bin/sh\nif ${isFollowing}; then touch ${reached}; ${slow.wait}; fi\n`);
    sh(`chmod +x ${hook}`);
    const first = await run("first", "git commit -q --allow-empty -m first; echo b > b.txt", LAND);
    await expect.poll(() => fs.existsSync(reached)).toBe(true);

    await ends(await run("second", "echo c > c.txt", LAND));
    expect((await client.show(first)).outcome).toBeNull();
    slow.open();
    await ends(first);
    expect(log()).toEqual(["start", "first", "second"]);
    await expect.poll(() => sh("git worktree list | wc -l; git branch")).toBe("1\n* main");
  });

  test("an abort during the move leaves the item done, and one of a landing that is held up stops it", async () => {
    const { fleet, client, sh, run, ends, log } = await project();
    const gate = fleet.gate("moved");
    fs.writeFileSync(join(fleet.cwd, ".git/hooks/post-merge"), `#!/bin/sh\n${gate.wait}`, {
      mode: 0o755,
    });
    const late = await run("late", "touch b", LAND);
    await expect.poll(log).toEqual(["start", "late"]);
    const aborting = client.abort(late);
    await fleet.until(late, { status: "waiting", summary: expect.stringContaining("has landed") });
    gate.open();
    await aborting;
    expect((await ends(late)).landed).toBe(sh("git rev-parse main"));

    sh("echo precious > a.txt");
    const held = await run("held", "echo agent > a.txt", LAND);
    await fleet.until(held, { checks: [{ summary: "main cannot be moved" }] });
    await client.abort(held);
    expect((await ends(held, "aborted")).landed).toBeNull();
  });

  test("an author that stalls in a conflict is nudged, and then is in the inbox", async () => {
    const { fleet, client, sh, run, log } = await project(undefined, {
      BESTIR_GATE_DELAY: "100ms",
    });
    const script = `$ echo mine > a.txt; cd ${fleet.cwd}; echo theirs > a.txt; git commit -qam rival\nreport done\nwait\nwait\nwait`;
    const id = await run("stalled", script, {
      ...LAND,
      agent: "scripted",
    });
    const { cwd } = await fleet.until(id, { status: "blocked" });
    expect(await client.inbox()).toMatchObject([{ kind: "blocked", session: { id } }]);
    expect([log(), sh("git status --porcelain", cwd)]).toEqual([["start", "rival"], "UU a.txt"]);
  });

  test("what the set-up made does not land, and work inside another repository is not passed over", async () => {
    const { fleet, client, sh, run, ends } = await project({ ".gitignore": "deps/\n" });
    const gate = fleet.gate("setup");
    // The pattern is for folders, so it misses the link.
    const setup = `ln -s /tmp deps; touch notes; ${gate.wait}`;
    const id = await run("linked", "touch 'n*'; echo mine > notes", { ...LAND, setup });
    expect((await client.why(id)).conclusion).toContain("its worktree is being set up");
    gate.open();
    await ends(id);
    expect(sh("git ls-files")).toBe(".gitignore\nn*\nnotes");
    await expect.poll(() => sh("git worktree list | wc -l; git branch")).toBe("1\n* main");

    sh(`git config --global protocol.file.allow always; git clone -q . ../inner
      git submodule -q add ../inner; git commit -qm inner`);
    const script = `echo more >> inner/notes; git clone -q ${fleet.cwd} copy`;
    const { outcome } = await ends(await run("inside", script, LAND), "failed");
    expect(outcome.text).toMatch(/a repository of its own:\ninner\ncopy\//);
    const moved = await run("moved", "git -C inner commit -q --allow-empty -m mine", LAND);
    expect((await ends(moved, "failed")).outcome.text).toMatch(/its remote lacks:\ninner\n/);
  });

  test("what a set-up edits and what a check leaves stay out of every commit, through a conflict", async () => {
    const { fleet, sh, run, ends } = await project({ "a.txt": "one\n", lock: "1\n" });
    const rival = `cd ${fleet.cwd}; echo theirs > a.txt; echo 2 > lock; git commit -qam rival`;
    const script = `$ echo mine > a.txt; ${rival}\nreport done\nwait\n$ echo both > a.txt\nreport done`;
    const id = await run("author", script, {
      ...LAND,
      agent: "scripted",
      setup: "echo set-up >> lock",
      checks: ["cmd:echo covered > coverage"],
    });
    const [, wake] = fleet.turnsOf(await ends(id));
    expect(wake).toMatch(/is being merged in your worktree[\s\S]*change them again: coverage/);
    expect(sh("git ls-files; cat a.txt lock")).toBe("a.txt\nlock\nboth\n2");
  });

  test("lands from a subfolder that no commit has, past commit hooks, signed, and with no identity", async () => {
    const { fleet, sh, run, ends } = await project({ ".husky/pre-commit": "exit 1" });
    sh(`mkdir empty; chmod +x .husky/*; git commit -qam hooks; git config core.hooksPath .husky
      printf '#!/bin/sh\ncat >/dev/null; printf "\\\\n[GNUPG:] SIG_CREATED " >&2; echo SIGNED' > ../sign; chmod +x ../sign
      git config commit.gpgSign true; git config gpg.program ${fleet.folder}/sign
      git config --global --remove-section user; git config user.useConfigOnly true`);
    const options = { ...LAND, cwd: join(fleet.cwd, "empty"), checks: ["cmd:test -e ../new"] };
    await ends(await run("odd", "touch ../new", options));
    expect(sh("git cat-file commit main")).toMatch(/committer Bestir.*\ngpgsig SIGNED/);
  });

  test("work that is aborted in the queue never lands, and an unknown target is refused", async () => {
    const { fleet, client, run, ends, log } = await project();
    const checks = [`cmd:case $PWD in */landing/*) touch ${fleet.folder}/began; sleep 600;; esac`];
    const id = await run("aborted", "touch no", { ...LAND, checks });
    await expect.poll(() => fs.existsSync(join(fleet.folder, "began"))).toBe(true);
    await client.abort(id);
    await ends(await run("next", "touch yes", LAND));
    expect(log()).toEqual(["start", "next"]);
    await expect(run("lost", "true", { land: "mian" })).rejects.toThrow(
      'no branch "mian" to land on',
    );
  });
});

test("a schedule's runs land, with their set-up", async () => {
  const { fleet, client } = await project();
  const flags = ["--land", "main", "--setup", "echo ready > made", "--agent", "exec"];
  await fleet.json(["schedule", "add", "nightly", "--every", "1s", ...flags, "cp made a.txt"]);
  await expect.poll(() => fleet.read("a.txt")).toBe("ready\n");
  await client.schedules.remove("nightly");
});

test("plain work lands nothing, is told of as unmerged, and `land` and `clean` see to it", async () => {
  const { fleet, client, sh, run, ends, log } = await project();
  const options = { worktree: {}, agent: "scripted" };
  const kept = await run(
    "kept",
    "$ echo k > k.txt\nreport done\nwait\n$ echo both > k.txt\nreport done",
    options,
  );
  const merged = await run("merged", "$ touch m; git add m; git commit -qm by-hand", options);
  const [{ worktree }] = await Promise.all([ends(merged), ends(kept)]);
  // Recovery lands nothing either, and nor does anything while the fleet is stopped.
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.up();
  await client.halt("stop");
  await expect(client.land(kept)).rejects.toThrow("The fleet is stopped");
  await client.halt("off");
  expect(log()).toEqual(["start"]);
  expect((await fleet.json(["ls"])).map(({ unmerged }) => unmerged)).toEqual([true, true]);
  expect((await fleet.bestir(["inbox"])).stdout).toMatch(/merged nowhere: "kept".*"merged"/);

  sh(`git merge -q ${worktree.branch}; echo user > k.txt; git add k.txt; git commit -qm user`);
  expect((await fleet.json(["show", merged])).unmerged).toBe(false);
  expect((await fleet.json(["clean", merged])).worktrees).toMatchObject([
    { session: merged, removed: true },
  ]);
  expect((await client.show(merged)).pid).toBeNull();
  await client.land(merged);
  expect((await ends(merged)).outcome.evidence).toContain("nothing to land");

  expect(await fleet.json(["land", "kept"])).toMatchObject({ id: kept, into: "main" });
  await ends(kept);
  expect([fleet.read("k.txt"), log()]).toEqual(["both\n", ["start", "by-hand", "user", "kept"]]);
  expect((await fleet.bestir(["inbox"])).stdout).toBe("Nothing needs you.\n");
});

describe("review", () => {
  test("review:me puts the diff in the inbox; a new change needs a new review, and a clean merge does not", async () => {
    const { fleet, client, sh, run, ends } = await project({ "a.txt": "one\n", stop: "" });
    sh("git rm -q stop; git commit -qm go");
    const failOnce = `cmd:case $PWD in */landing/*) ! mkdir ${fleet.folder}/once;; esac`;
    const script = [
      "$ echo draft > n.txt",
      "report done",
      "wait",
      "$ echo final > n.txt",
      "report done",
      "wait",
      "report done",
    ];
    const id = await run("author", script.join("\n"), {
      ...LAND,
      agent: "scripted",
      checks: ["review:me", failOnce],
    });
    const asked = async (text) => {
      await expect
        .poll(() => client.inbox())
        .toMatchObject([{ kind: "question", text: expect.stringContaining(text) }]);
      return (await client.inbox())[0].id;
    };
    const first = await asked("+draft");
    await client.answer(first, "Say final.");
    await expect(client.answer(first, "approve")).rejects.toThrow("first verdict stands");
    await asked("+final");
    sh("touch moved; git add moved; git commit -qm moved");
    await fleet.json(["answer", "author", "approve"]);

    const session = await ends(id);
    expect(fleet.turnsOf(session)[1]).toContain("Say final.");
    expect(session.outcome.evidence).toContain("approved by the user earlier");
    expect(fleet.read("n.txt")).toBe("final\n");
  });

  test("a reviewer gets the commit, the task and the diff, and neither it nor its author can alter the other", async () => {
    const { fleet, client, sh, run, ends } = await project();
    const gate = fleet.gate("verdict");
    const judge = `$ ${gate.wait}; echo meddled >> n.txt; grep -q final n.txt || bestir report failed 'n.txt must say final'`;
    fs.writeFileSync(
      fleet.home.settings,
      `[profiles.judge]\nagent = "scripted"\nenv = { BESTIR_SCRIPT = ${JSON.stringify(judge)} }`,
    );
    const tried = join(fleet.folder, "tried");
    const steer = `$ until bestir show 'review of author' >/dev/null 2>&1; do sleep 0.1; done; (bestir abort 'review of author'; bestir send 'review of author' approve; bestir run --land main --agent exec true; echo end) > ${tried} 2>&1`;
    const script = [
      "$ echo draft > n.txt",
      "report done drafted",
      steer,
      "wait",
      "$ echo final > n.txt",
      "report done",
    ];
    const id = await run("author", script.join("\n"), {
      ...LAND,
      agent: "scripted",
      checks: ["review:judge"],
    });
    await expect
      .poll(() => fs.existsSync(tried) && fs.readFileSync(tried, "utf8"))
      .toMatch(/not below.*\n.*not below.*\n.*lands on that branch itself.*\nend/);
    gate.open();

    const turns = fleet.turnsOf(await ends(id));
    expect(turns).toHaveLength(2);
    expect(turns[1]).toContain("n.txt must say final");
    expect(fleet.read("n.txt")).toBe("final\n");
    const reviewers = (await client.list()).filter(({ parent }) => parent === id);
    expect(reviewers.map(({ status }) => status)).toEqual(["failed", "done"]);
    expect(fleet.turnsOf(reviewers[0])[0]).toMatch(
      /> \$ echo draft[\s\S]*> drafted[\s\S]*> \+draft/,
    );
    await expect.poll(() => sh("git worktree list | wc -l; git branch")).toBe("1\n* main");
    expect(await client.inbox()).toEqual([]);
    await expect(run("x", "true", { checks: ["review:nobody"] })).rejects.toThrow("nobody");
  });
});
