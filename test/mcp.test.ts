import { SessionFiles } from "@bestir/machine";
import { operations } from "@bestir/protocol";
import { expect, test } from "vitest";
import { Fleet, isRunning } from "./support/fleet.ts";
import { mcpClient } from "./support/mcp.ts";

const exec = (name, prompt) => ({ agent: "exec", name, prompt });

test("an outside agent supervises with each tool, as one session that ends when it leaves", async () => {
  // No watchdog may take a supervisor that was given no task for one that has gone silent.
  const fleet = new Fleet({ BESTIR_STALL_AFTER: "100ms" });
  const mcp = await mcpClient(fleet);
  const { tools } = await mcp.listTools();
  expect(tools.map(({ name }) => name).join(" ")).toBe(
    "dispatch send tell report await ask next plan land list show",
  );
  // What the protocol gains must be offered, or be named here as not the agent's to choose.
  const offered = tools[0].inputSchema.properties;
  expect(
    Object.keys(operations.dispatch.request.shape).filter((field) => !(field in offered)),
  ).toEqual(["environment", "caller", "id", "item", "parent", "adopts", "among"]);
  expect(JSON.stringify(tools)).not.toContain("p{");
  expect(await mcp.refusal("dispatch", { prompt: "x", grant: { dept: 0 } })).toContain("dept");
  expect(await mcp.refusal("list")).toContain("bestir up");
  expect(await mcp.refusal("dispatch", { promt: "x" })).toContain("promt");
  expect(await mcp.refusal("next", { timeout: "soon" })).toContain("like 90s");
  expect(await mcp.refusal("await", { kind: "file" })).toContain("`value`");

  const gate = fleet.gate("children");
  const [one, two] = await Promise.all(
    ["one", "two"].map((name) =>
      mcp.call("dispatch", exec(name, `${gate.wait}; echo I am ${name}`)),
    ),
  );
  expect(two.you).toBe(one.you);
  await mcp.call("await", { kind: "children" });
  expect(await mcp.refusal("report", { kind: "done" })).toContain("have not heard");
  expect(await mcp.call("next", { timeout: "0s" })).toMatchObject({ delivery: null });
  gate.open();
  let turn = await mcp.call("next");
  expect(turn.text).toContain("> I am one");
  expect(turn.text).toContain("> I am two");

  const question = await mcp.call("ask", { question: "Ship it?", choices: ["yes", "no"] });
  await fleet.client.answer(question.id, "yes");
  turn = await mcp.call("next", { ack: turn.delivery });
  expect(turn.text).toContain("yes");
  expect(turn.text).not.toContain("I am");

  await mcp.call("report", { kind: "done", text: "Shipped.", ack: turn.delivery });
  await fleet.until(one.you, { status: "done" });
  await mcp.call("send", { id: "one", text: "echo once more" });
  turn = await mcp.call("next");
  expect(turn).toMatchObject({ session: one.you, text: expect.stringContaining("> once more") });
  expect(turn.text).not.toContain("[bestir item");
  expect(await mcp.call("next", { ack: turn.delivery, timeout: "1h" })).toMatchObject({
    delivery: null,
    note: "You have heard everything.",
  });

  expect((await mcp.call("show", { id: "one" })).outcome.text).toBe("once more");
  const names = async (input) => (await mcp.call("list", input)).sessions.map(({ name }) => name);
  expect((await names())[0]).toBe("mcp");
  expect((await names({ parent: one.you })).sort()).toEqual(["one", "two"]);
  expect((await fleet.client.show(one.you)).status).toBe("working");
  await mcp.close();
  await fleet.until(one.you, { status: "done", outcome: { text: "Its MCP client has left." } });
});

test("a wake outlasts a cancelled call, a timeout and a killed server, and is heard once", async () => {
  const fleet = new Fleet();
  const first = await mcpClient(fleet, { args: ["--session", "desk"] });
  const gate = fleet.gate("child");
  const { you } = await first.call("dispatch", exec("child", `${gate.wait}; echo the news`));
  await expect(first.call("next", {}, { timeout: 200 })).rejects.toThrow("timed out");

  // The first sign of life shows that the call is under way.
  const cancel = new AbortController();
  const options = { signal: cancel.signal, onprogress: () => cancel.abort("enough") };
  await expect(first.call("next", { timeout: "1h" }, options)).rejects.toThrow("enough");
  gate.open();
  const turn = await first.call("next");
  expect(turn.text).toContain("> the news");
  await fleet.kill(first.pid);
  await fleet.untilWakes(you, [{ state: "queued" }]);

  // A server that is left with news unheard keeps the session open.
  const stranger = await mcpClient(fleet);
  expect(await stranger.refusal("next")).toContain(`"desk" (${you})`);
  expect(await stranger.refusal("next", { session: "child" })).toContain("hosted by Bestir");
  expect(await stranger.call("next", { session: you })).toEqual(turn);
  const { pid } = stranger;
  await stranger.close();
  await expect.poll(() => isRunning(pid)).toBe(false);

  const namesake = await mcpClient(fleet, { args: ["--session", "desk"] });
  expect(await namesake.call("next")).toEqual(turn);
  for (const _ of ["once", "again"]) {
    expect(await namesake.call("next", { ack: turn.delivery })).toMatchObject({ delivery: null });
  }
  await fleet.untilWakes(you, [{ state: "answered" }]);

  // Inside a hosted session, the server has that session's voice and no other.
  const hosted = await fleet.run("scripted", "hosted", "wait\nstop");
  await fleet.until(hosted, { status: "idle" });
  const env = await new SessionFiles(fleet.home, hosted).environment();
  const inside = await mcpClient(fleet, { env, args: ["--session", "desk"] });
  expect(await inside.refusal("next")).toContain("End your turn");
  expect(await inside.refusal("next", { session: you })).toContain("speaks for no other");
  expect(await inside.refusal("send", { id: "child", text: "true" })).toContain("not below");
  const grandchild = await inside.call("dispatch", exec("grandchild", "true"));
  expect(grandchild).toMatchObject({ you: hosted, note: expect.stringContaining("End your turn") });
  await fleet.untilWakes(hosted, [{ about: { id: grandchild.id }, state: "answered" }]);
  await inside.call("report", { kind: "done", text: "From inside." });
  await fleet.until(hosted, { outcome: { kind: "done", text: "From inside." } });
});

test("a session that was failed for its silence gets its news when its agent is back", async () => {
  const fleet = new Fleet({ BESTIR_STALL_AFTER: "300ms" });
  const id = await fleet.run("pull", "desk", "Supervise.");
  await fleet.until(id, { status: "failed" });
  await fleet.client.run({ ...exec("child", "echo late news"), parent: id, cwd: fleet.cwd });
  await fleet.untilWakes(id, [{ state: "dead" }]);
  await fleet.json(["down"]);
  await fleet.up({ BESTIR_STALL_AFTER: "1h" });

  const mcp = await mcpClient(fleet, { args: ["--session", "desk"] });
  const { text, delivery } = await mcp.call("next");
  expect(text).toContain("> late news");
  await mcp.call("next", { ack: delivery });
  await fleet.untilWakes(id, [{ state: "answered" }]);
});
