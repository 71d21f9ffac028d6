import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Client } from "@bestir/client";
import { PAGE_ROWS_MAX } from "@bestir/protocol";
import { expect, onTestFinished, test } from "vitest";
import { claudeFleet, transcripts } from "./support/claude.ts";
import { Fleet, readLines } from "./support/fleet.ts";
import { person } from "./support/person.ts";

const USAGE = {
  input_tokens: 1,
  output_tokens: 20,
  cache_read_input_tokens: 300,
  cache_creation_input_tokens: 4_000,
};
const costOf = (calls) => ({
  is: "known",
  input: calls,
  output: 20 * calls,
  cacheRead: 300 * calls,
  cacheWrite: 4_000 * calls,
});

/** Stands before the model, and gives each reply `USAGE` and a second block, as real ones have. */
async function metered(model) {
  const event = (type, fields) =>
    `event: ${type}\ndata: ${JSON.stringify({ type, index: 1, ...fields })}\n\n`;
  const block = [
    event("content_block_start", { content_block: { type: "text", text: "" } }),
    event("content_block_delta", { delta: { type: "text_delta", text: "And another thing." } }),
    event("content_block_stop"),
  ].join("");
  const server = createServer(async (request, response) => {
    const reply = await fetch(model.url + request.url, {
      method: "POST",
      body: await text(request),
    });
    const events = (await reply.text())
      .replace(/"usage":\{.*?\}/g, `"usage":${JSON.stringify(USAGE)}`)
      .replace("event: message_delta", `${block}$&`);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test("tokens and wasted wakes are read from Claude Code's own records", async () => {
  const { fleet, model } = await claudeFleet();
  fleet.env.ANTHROPIC_BASE_URL = await metered(model);
  const input = { description: "Look", prompt: "SUBAGENT-TASK", subagent_type: "general-purpose" };
  model
    .on(
      /DELEGATE/,
      { tool: "Agent", input: { ...input, run_in_background: false } },
      "bestir report done 'OLD-NEWS'",
    )
    .on(/OLD-NEWS/, "bestir ls", "bestir report pending 'still waiting'")
    .on(/REAL-NEWS/, "bestir report done 'acted on it'");
  await fleet.run("claude", "boss", "LISTEN", "--", "--permission-mode", "manual");
  await fleet.until("boss", { status: "idle" });
  await fleet.run(
    "claude",
    "child",
    "DELEGATE",
    "--parent",
    "boss",
    "--",
    "--permission-mode",
    "manual",
  );
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  const quiet = async () => (await fleet.client.stats()).wakes.changedNothing;
  await expect.poll(quiet).toMatchObject({ count: 1 });
  await fleet.kill((await fleet.until("boss", { status: "idle" })).pid);
  await fleet.run("exec", "command", "echo REAL-NEWS", "--parent", "boss");
  await fleet.until("boss", { status: "done" });

  // The boss: 1 call for its task, 3 for the old news, 2 for the real. The child: 3, and 1 below.
  const tokens = async () => (await fleet.client.stats()).tokens;
  await expect.poll(tokens).toEqual(costOf(10));
  expect(model.calls).toHaveLength(10);
  const rows = transcripts(fleet).flatMap(readLines);
  expect(rows.filter(({ type }) => type === "assistant").length).toBeGreaterThan(10);
  expect(transcripts(fleet).filter((path) => path.includes("/subagents/"))).toHaveLength(1);
  expect(await fleet.json(["stats"])).toMatchObject({
    wakes: { delivered: 2, changedNothing: { count: 1, of: 2, unknown: 0, share: 0.5 } },
    paths: { warm: { changedNothing: { share: 1 } }, cold: { changedNothing: { share: 0 } } },
    sessions: [
      { name: "boss", tokens: costOf(6), treeTokens: costOf(10) },
      { name: "child", tokens: costOf(4), treeTokens: costOf(4) },
      { name: "command", tokens: { is: "none" } },
    ],
  });

  const { agentSessionId } = await fleet.client.show("child");
  fs.rmSync(transcripts(fleet).find((path) => path.endsWith(`${agentSessionId}.jsonl`)));
  const { is: _, ...atLeast } = costOf(6);
  expect(await tokens()).toEqual({ is: "unknown", unknownSessions: 1, atLeast });
  expect((await fleet.bestir(["stats"])).stdout).toMatch(/at least 25,926[\s\S]*gone or damaged/);
});

test("a session's tokens are those of all its conversations", async () => {
  const { fleet } = await claudeFleet();
  await fleet.run("claude", "boss", "LISTEN");
  const { agentSessionId } = await fleet.until("boss", { status: "idle" });
  const me = person(fleet, ["attach", "boss"]);
  await me.sees("That is all");
  await me.enter("/clear");
  await fleet.until("boss", { agentSessionId: expect.not.stringMatching(agentSessionId) });
  await me.enter("a word of my own");
  const tokens = async () => (await fleet.client.stats("boss")).tokens;
  await expect.poll(tokens).toMatchObject({ is: "known", output: 2 });
});

test("a turn that the gate causes is counted, and paid for", async () => {
  const { fleet } = await claudeFleet({ BESTIR_GATE_DELAY: "100ms" });
  await fleet.run("claude", "mute", "SAY-NOTHING");
  await fleet.until("mute", { status: "blocked" });
  const expected = { gateTurns: 1, nudges: 0, tokens: { output: 2 } };
  expect(await fleet.json(["stats", "mute"])).toMatchObject(expected);
});

test("a tree's figures span pages, and leave out the rest of the fleet", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("child");
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run("scripted", "other", "wait 9");
  await fleet.run("exec", "stranger", "true", "--parent", "other");
  const child = await fleet.run("exec", "child", gate.wait, "--parent", "boss");
  await fleet.until(child, { status: "working" });
  const inChild = new Client({ env: { ...fleet.env, BESTIR_SESSION: child } });
  const relays = PAGE_ROWS_MAX + 5;
  for (let count = 0; count < relays; count++) await inChild.report("pending", "waiting");
  await inChild.close();
  gate.open();
  for (const name of ["boss", "other"]) {
    await expect.poll(async () => (await fleet.client.wakes(name)).at(-1)?.state).toBe("answered");
  }

  const latencyMs = { p50: expect.any(Number), p99: expect.any(Number) };
  expect(await fleet.json(["stats", "boss"])).toMatchObject({
    wakes: { minted: relays + 1, delivered: 1, suppressedRelays: relays, latencyMs },
    edges: [{ from: { name: "child" }, to: { name: "boss" }, delivered: 1 }],
    suppressions: [{ reason: "the parent asked for results only", count: relays }],
    tokens: { is: "none" },
    sessions: [{ name: "boss" }, { name: "child" }],
  });
  expect((await fleet.json(["stats"])).wakes.delivered).toBe(2);
  expect(await fleet.bestir(["stats", "nobody"])).toMatchObject({ code: 1, stdout: "" });
});

test("with its runner gone, a host's tokens are unknown and the counts still come", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "dispatch child exec\n  true\nwait");
  await fleet.until("boss", { status: "done" });
  await fleet.kill(await fleet.pidOf("runner"));
  await fleet.service("wake-router");
  const tokens = { is: "unknown", reason: expect.stringContaining("no runner answers") };
  expect(await fleet.json(["stats"])).toMatchObject({
    wakes: { delivered: 1, changedNothing: { unknown: 1, share: null } },
    sessions: [{ tokens }, { tokens }],
  });
});
