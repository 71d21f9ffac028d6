import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

const ASK = "$ bestir ask 'Which store?' --choice Postgres --choice SQLite";

test("a question is answered once among rivals, wakes its asker once, and is never re-armed", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "asker", [ASK, "wait", `${ASK} > again`, "stop"].join("\n"));
  const { pid } = await fleet.until("asker", { status: "waiting" });
  const [question] = await fleet.json(["inbox"]);
  expect(question).toMatchObject({
    kind: "question",
    text: "Which store?",
    choices: ["Postgres", "SQLite"],
    session: { name: "asker" },
  });

  const wrong = await fleet.bestir(["answer", "asker", "Oracle"]);
  expect(wrong).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("1. Postgres; 2. SQLite"),
  });
  const own = await fleet.bestir(["answer", question.id, "1"], {
    env: { BESTIR_SESSION: question.session.id },
  });
  expect(own).toMatchObject({ code: 1, stderr: expect.stringContaining("Only a person") });

  // The question outlasts its asker's process and the services, and two routers race to answer it.
  await fleet.kill(pid);
  await fleet.bestir(["down"]);
  await fleet.up();
  await fleet.service("wake-router");
  const answers = await Promise.allSettled(
    ["1", "sqlite", "2", "Postgres", "1", "2"].map((text) =>
      fleet.client.answer(question.id, text),
    ),
  );
  const [won, ...others] = answers.filter(({ status }) => status === "fulfilled");
  expect(others).toEqual([]);
  expect(answers.find(({ reason }) => reason).reason.message).toContain("first answer stands");

  await fleet.untilWakes("asker", [{ kind: "wait", state: "answered", via: "cold" }]);
  const asker = await fleet.until("asker", { status: "idle", waits: [] });
  expect(fleet.turnsOf(asker).slice(1)).toEqual([
    expect.stringContaining(`your question "Which store?"\n${won.value.answer}`),
  ]);
  expect(fleet.read("again")).toContain(`The answer was:\n> ${won.value.answer}`);
  expect(await fleet.client.inbox()).toEqual([]);
});

test("the inbox holds what has no parent to tell, until it is dealt with or dismissed", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "dispatch kid exec\n  exit 3\nwait\nreport blocked No key.");
  await fleet.run("exec", "job", "echo no disk; exit 1");
  await fleet.until("job", { status: "failed" });
  await fleet.until("boss", { status: "blocked" });
  expect(await fleet.client.inbox()).toMatchObject([
    { kind: "blocked", text: "No key.", session: { name: "boss" } },
    { kind: "failure", text: "no disk", session: { name: "job" } },
  ]);

  expect((await fleet.bestir(["inbox", "dismiss", "job"])).code).toBe(0);
  await fleet.client.send("boss", "Here it is.");
  await fleet.until("boss", { status: "done" });
  expect((await fleet.bestir(["inbox"])).stdout).toBe("Nothing needs you.\n");
});
