import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createApp } from "../services/gateway/src/app.ts";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";

const fleet = new Fleet({ BESTIR_GATEWAY_ORIGINS: "https://fleet.example" }, afterAll);
let caller = null;
let document = null;
let started = null;

beforeAll(async () => {
  started = await fleet.bestir(["up", "--detach"]);
  caller = await Caller.of(fleet);
  document = (await caller.call("GET", "/api/openapi.json")).body;
});

const ajv = new Ajv2020({ strict: false });

/** Makes a request that must succeed, and holds it and its reply to the OpenAPI document. */
async function api(method, path, body) {
  const reply = await caller.call(method, `/api/${path}`, { body });
  expect(reply.status, JSON.stringify(reply.body)).toBe(200);
  const [, operations] = Object.entries(document.paths).find(([template]) =>
    new RegExp(`^${template.replace(/\{\w+\}/g, "[^/]+")}$`).test(`/api/${path.split("?")[0]}`),
  );
  const { requestBody, responses } = operations[method.toLowerCase()];
  for (const [part, value] of [
    ...(body ? [[requestBody, body]] : []),
    [responses[200], reply.body],
  ]) {
    const schema = { ...part.content["application/json"].schema, components: document.components };
    expect(ajv.validate(schema, value) || ajv.errors).toBe(true);
  }
  return reply.body;
}

const run = (agent, name, prompt) =>
  api("POST", "sessions", { agent, name, prompt, cwd: fleet.cwd });
const openShell = () => api("POST", "terminals", { shell: "bash", cwd: fleet.cwd });
const socketOf = ({ host, id }) => `/api/terminals/${host}/${id}/socket`;
const refusal = (status, code, words = "") => ({
  status,
  body: { error: { code, message: expect.stringContaining(words) } },
});

/** From the router itself, so that a route that is added is walked too. */
function apiRoutes() {
  const { routes } = createApp({ settings: { gatewayAddress: "127.0.0.1" } });
  const served = routes.filter(({ method, path }) => method !== "ALL" && path.startsWith("/api/"));
  // A route is listed once for each of its middlewares.
  return [...new Map(served.map((route) => [route.method + route.path, route])).values()];
}

describe("the API", () => {
  test("dashboard gives the link, whose token goes neither to a session nor into a log of up", async () => {
    const url = `http://127.0.0.1:${caller.port}/#token=${caller.token}`;
    expect(started.stdout).toContain(`http://127.0.0.1:${caller.port}/`);
    expect(started.stdout).not.toContain(caller.token);
    expect(await fleet.json(["dashboard"])).toEqual({ url });
    await run("exec", "curious", "bestir up --detach; bestir dashboard");
    const { outcome } = await api("GET", "sessions/curious/wait");
    expect(outcome.text).toContain("for a person");
    expect(outcome.text).not.toContain(caller.token);
  });

  test("the OpenAPI document is valid, and has every route", async () => {
    expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
    const documented = Object.entries(document.paths).flatMap(([path, operations]) =>
      Object.keys(operations).map((method) => `${method.toUpperCase()} ${path}`),
    );
    const served = apiRoutes().map(
      ({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`,
    );
    expect(documented.sort()).toEqual(served.sort());
  });

  test("a question and a wake go through it, and the event stream names each change", async () => {
    const events = await caller.events();
    await expect.poll(() => events).toEqual([{ type: "reset" }]);
    const named = (field) => events.flatMap((event) => event[field] ?? []);

    const script = "$ bestir ask 'Ship it?' --choice yes --choice no\nwait\nShipped.";
    const { id } = await run("scripted", "asker", script);
    const { host, terminal } = await fleet.until(id, { status: "waiting" });
    const question = (await api("GET", "inbox")).find(({ kind }) => kind === "question");
    await expect.poll(() => named("inbox")).toEqual([question.id]);
    expect(named("sessions")).toContain(id);
    expect(named("terminals")).toContain(`${host}.${terminal}`);
    expect(await api("GET", `sessions?ids=${id},gone`)).toMatchObject([{ id, status: "waiting" }]);

    const answer = `questions/${question.id}/answer`;
    expect(await api("POST", answer, { text: "1" })).toMatchObject({ answer: "yes" });
    expect(await caller.call("POST", `/api/${answer}`, { body: { text: "no" } })).toMatchObject(
      refusal(409, "refused", "first answer stands"),
    );
    expect((await api("GET", "sessions/asker/wait")).outcome.text).toBe("Shipped.");
    await expect.poll(() => named("inbox")).toEqual([question.id, question.id]);
    const [wake, ...others] = await api("GET", "sessions/asker/wakes");
    expect([wake.kind, others]).toEqual(["wait", []]);
    expect((await api("GET", `wakes/${wake.id}/why`)).wake.id).toBe(wake.id);
    expect((await api("GET", "stats?session=asker")).wakes.minted).toBe(1);

    await api("POST", "halt", { mode: "pause" });
    await expect.poll(() => named("controls")).toEqual(["halt"]);
    await api("POST", "halt", { mode: "off" });
  });

  test("an agent that Bestir does not host needs nothing but HTTP", async () => {
    const { id } = await run("pull", "remote", "Do it.");
    const take = async () => {
      const { delivery, text } = await api("POST", "sessions/remote/next", { waitMs: 60_000 });
      await api("POST", "sessions/remote/ack", { delivery });
      return text;
    };
    expect(await take()).toContain("Do it.");
    await api("POST", "sessions/remote/await", { on: { kind: "file", path: "flag" } });
    fs.writeFileSync(join(fleet.cwd, "flag"), "");
    expect(await take()).toContain(join(fleet.cwd, "flag"));
    await api("POST", "sessions/remote/report", { kind: "done", text: "Did it." });
    expect(await api("GET", `sessions/${id}`)).toMatchObject({ outcome: { text: "Did it." } });
    await api("POST", "sessions/remote/send", { text: "More." });
    expect(await api("POST", "sessions/remote/abort")).toMatchObject([{ id, status: "aborted" }]);
  });

  test("a slow reader gets one change for all that it missed, which names the parent too", async () => {
    const { client } = fleet;
    const start = async (more) =>
      (await client.run({ agent: "pull", prompt: "x", cwd: fleet.cwd, ...more })).id;
    const [parent, bystander] = [await start(), await start()];
    const stop = new AbortController();
    const changes = client.changes({ signal: stop.signal });
    expect((await changes.next()).value).toEqual({ type: "reset" });
    const children = [await start({ parent }), await start({ parent }), await start({ parent })];
    const { sessions } = (await changes.next()).value;
    // The last child may still be on its way, and would come in the next change.
    expect(sessions).toEqual(expect.arrayContaining([parent, ...children.slice(0, -1)]));
    expect(sessions).not.toContain(bystander);
    const waiting = changes.next();
    stop.abort();
    expect(await waiting).toEqual({ done: true, value: undefined });
  });

  test("a schedule is added, listed and removed, and works in the home folder by default", async () => {
    const plan = { name: "nightly", agent: "exec", prompt: "true", when: { cron: "0 3 1 1 *" } };
    await api("POST", "schedules", plan);
    expect(await api("GET", "schedules")).toMatchObject([{ name: "nightly", cwd: fleet.env.HOME }]);
    await api("DELETE", "schedules/nightly");
    expect(await api("GET", "schedules")).toEqual([]);
  });

  test("hosts, worktrees and the stack's status are there too", async () => {
    const [{ name }] = await api("GET", "hosts");
    expect(await api("POST", `hosts/${name}`, { labels: ["gpu"] })).toMatchObject({
      labels: ["gpu"],
    });
    expect(await api("POST", "clean", { dryRun: true })).toEqual([]);
    expect(await api("GET", "status")).toMatchObject({ missing: [], stuck: [] });
  });

  test.each([
    [
      "POST",
      "sessions",
      { prompt: "x", checks: ["be good"] },
      refusal(400, "invalid", "not a check"),
    ],
    ["POST", "sessions", "{", refusal(400, "invalid", "not JSON")],
    ["POST", "sessions", "[]", refusal(400, "invalid", "expected object")],
    ["POST", "sessions", { agent: "exec" }, refusal(400, "invalid", "prompt")],
    ["POST", "sessions", { prompt: "x", cwd: "src" }, refusal(400, "invalid", "whole path")],
    ["POST", "sessions", { prompt: "x", caller: "a" }, refusal(400, "invalid", "caller")],
    ["POST", "sessions", { prompt: "x", agent: "hal" }, refusal(409, "refused", "hal")],
    ["GET", "sessions/nobody", undefined, refusal(404, "not-found", "nobody")],
    ["POST", "questions/nothing/answer", { text: "a" }, refusal(404, "not-found", "nothing")],
    ["DELETE", "terminals/here/none", undefined, refusal(404, "not-found", "none")],
    ["POST", "terminals/here/none/adopt", {}, refusal(404, "not-found", "none")],
    ["DELETE", "schedules/never", undefined, refusal(404, "not-found", "never")],
    ["PUT", "sessions", undefined, refusal(404, "not-found", "PUT")],
  ])("%s %s with %j gets one clear error", async (method, path, body, expected) => {
    expect(await caller.call(method, `/api/${path}`, { body })).toMatchObject(expected);
  });
});

describe("a terminal's socket", () => {
  test("begins with the screen, takes keys and a size, and tells how it ended", async () => {
    const frames = await caller.events("/api/frames");
    const shell = await openShell();
    const path = `terminals/${shell.host}/${shell.id}`;
    await api("POST", `${path}/type`, { text: "echo be''fore" });
    await expect.poll(async () => (await api("GET", `${path}/screen`)).text).toContain("before");

    const viewer = await caller.socket(socketOf(shell));
    expect(viewer.socket.protocol).toBe("bestir");
    viewer.send({ type: "resize", cols: 91, rows: 17 });
    viewer.send({ type: "input", data: "echo é$(stty size)\r" });
    await expect.poll(() => viewer.frames.join("")).toContain("é17 91");
    expect(viewer.frames[0]).toContain("before");

    const confused = await caller.socket(socketOf(shell));
    confused.socket.send("ls");
    expect(await confused.closed).toEqual([4400, expect.stringContaining("not JSON")]);
    const wordy = await caller.socket(socketOf(shell));
    wordy.send({ type: "input", data: "x".repeat(1024 * 1024) });
    expect((await wordy.closed)[0]).toBe(1009);

    await api("POST", `${path}/sleep`);
    expect(await viewer.closed).toEqual([1000, "sleeping"]);
    expect(await (await caller.socket(socketOf(shell))).closed).toEqual([
      4409,
      expect.stringContaining("no shell"),
    ]);
    await api("DELETE", path);
    await expect
      .poll(() => frames)
      .toContainEqual(expect.objectContaining({ terminal: shell.id, reason: "sleeping" }));
  });

  test("a viewer that stops reading is dropped, and then keeps nobody from aborting", async () => {
    const gate = fleet.gate("flood");
    await run("exec", "flood", `${gate.wait}; yes ${"y".repeat(100)}`);
    const { host, terminal } = await fleet.until("flood", { status: "working" });
    const viewer = await caller.socket(socketOf({ host, id: terminal }));
    await expect.poll(() => viewer.frames.length).toBeGreaterThan(0);
    const abort = () => caller.call("POST", "/api/sessions/flood/abort");
    expect(await abort()).toMatchObject(refusal(409, "refused", "attached"));

    viewer.socket.pause();
    gate.open();
    await expect.poll(abort, { interval: 250 }).toMatchObject({ status: 200 });
    viewer.socket.resume();
    expect(await viewer.closed).toEqual([1013, "behind"]);
  });
});

describe("the guards", () => {
  test("every route under /api answers 401 without the token, or with a wrong one", async () => {
    const routes = apiRoutes();
    expect(routes.length).toBeGreaterThan(30);
    const wrong = [null, "Bearer", `Bearer ${caller.token.slice(1)}`, `Basic ${caller.token}`];
    for (const { method, path } of [...routes, { method: "GET", path: "/api/unheard-of" }]) {
      for (const authorization of wrong) {
        const target = `${path.replace(/:\w+/g, "x")}?token=${caller.token}`;
        const reply = await caller.call(method, target, { headers: { authorization } });
        expect(reply, `${method} ${path}`).toMatchObject(refusal(401, "unauthorized"));
      }
    }
  });

  test("a socket needs the token, and its own origin and host", async () => {
    const path = socketOf({ host: "a", id: "b" });
    const statusWith = async (options) => (await caller.socket(path, options)).status;
    expect(await statusWith({ origin: caller.origin })).toBe(101);
    expect(await statusWith({ token: null })).toBe(401);
    expect(await statusWith({ token: "wrong" })).toBe(401);
    expect(await statusWith({ origin: "https://other.example" })).toBe(403);
    expect(await statusWith({ headers: { host: "other.example" } })).toBe(403);
  });

  test.each([
    [{ host: "localhost:9000", origin: "http://localhost:9000" }, 200],
    [{ host: "[::1]:9000" }, 200],
    [{ host: "fleet.example", origin: "https://fleet.example" }, 200],
    [{ origin: "https://fleet.example" }, 200],
    [{ host: "other.example" }, 403],
    [{ host: "other.example", origin: "http://other.example" }, 403],
    [{ host: "127.0.0.1.other.example" }, 403],
    [{ host: "192.0.2.1" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ])("with %j, the answer is %i for the API and the page alike", async (headers, status) => {
    for (const path of ["/api/halt", "/"]) {
      const reply = await caller.call("GET", path, { headers });
      expect(reply.status, path).toBe(status);
      expect(reply.headers).not.toHaveProperty("access-control-allow-origin");
    }
  });

  test("the page runs no script but its own, is never framed, and is all that is served", async () => {
    const page = await caller.call("GET", "/", { headers: { authorization: null } });
    expect(page.body).toContain("<script");
    expect(page.headers["content-security-policy"].split("; ")).toEqual(
      expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"]),
    );
    for (const path of ["/main.js.map", "/../../package.json", "/%2e%2e%2f%2e%2e%2fpackage.json"]) {
      expect((await caller.call("GET", path)).status, path).toBe(404);
    }
  });

  test.each([{}, { "transfer-encoding": "chunked" }])(
    "a large body is refused, with %j",
    async (headers) => {
      const body = { prompt: "x".repeat(2 * 1024 * 1024) };
      expect(await caller.call("POST", "/api/sessions", { body, headers })).toMatchObject(
        refusal(413, "too-large"),
      );
    },
  );

  test("event streams are counted, and one that is closed makes room", async () => {
    const open = () => caller.open("GET", "/api/events");
    const streams = await Promise.all(Array.from({ length: 65 }, open));
    expect(streams.map(({ statusCode }) => statusCode)).toContain(429);
    for (const stream of streams) stream.destroy();
    await expect.poll(async () => (await open()).destroy().statusCode).toBe(200);
  });

  test("it listens on loopback, and keeps its token private and out of the logs", () => {
    const log = fs.readFileSync(join(fleet.home.logs, "services.log"), "utf8");
    expect(log).toMatch(/"address":"127\.0\.0\.1".*"listening"/);
    expect(log).not.toContain(caller.token);
    expect(log).not.toContain('"level":50');
    expect(fs.statSync(join(fleet.home.root, "gateway.json")).mode & 0o777).toBe(0o600);
  });
});

describe("restarts", () => {
  test("the stream tells quiet from a lost bus, and resets when the bus is back", async () => {
    const events = await caller.events();
    const last = () => events.at(-1)?.type;
    await expect.poll(last).toBe("heartbeat");
    await fleet.kill(await fleet.pidOf("nats"));
    await expect.poll(last).toBe("lost");
    expect(await caller.call("GET", "/api/sessions")).toMatchObject(refusal(503, "unavailable"));
    const lost = events.length;
    await fleet.up();
    await expect
      .poll(() => events.slice(lost).find(({ type }) => type !== "lost"))
      .toEqual({ type: "reset" });
  });

  test("a new token cuts off whoever has the old one", async () => {
    const old = caller;
    const stream = await old.open("GET", "/api/events");
    const streamEnded = new Promise((end) => stream.resume().on("close", end));
    const viewer = await old.socket(socketOf(await openShell()));
    await expect.poll(() => viewer.frames.length).toBeGreaterThan(0);

    const { url } = await fleet.json(["dashboard", "--new-token"]);
    expect(await old.call("GET", "/api/halt")).toMatchObject(refusal(401, "unauthorized"));
    await Promise.all([streamEnded, viewer.closed]);
    caller = await Caller.of(fleet);
    expect(url).toBe(`${old.origin}/#token=${caller.token}`);
    await api("GET", "halt");
  });

  test("the port and token survive one, unless the port was taken meanwhile", async () => {
    const second = await fleet.start("bestir-gateway").ended;
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("already serves") });
    await fleet.kill(await fleet.pidOf("gateway"));
    const alone = await fleet.service("gateway");
    expect(await Caller.of(fleet)).toEqual(caller);
    await caller.events();
    alone.kill("SIGTERM");
    expect((await alone.ended).code).toBe(0);

    const squatter = createServer();
    await once(squatter.listen(caller.port, "127.0.0.1"), "listening");
    onTestFinished(() => squatter.close());
    const env = { BESTIR_GATEWAY_PORT: String(caller.port) };
    const insisting = await fleet.start("bestir-gateway", [], { env }).ended;
    expect(insisting).toMatchObject({ code: 1, stderr: expect.stringContaining("already in use") });
    await fleet.service("gateway");
    const moved = await Caller.of(fleet);
    expect(moved.port).not.toBe(caller.port);
    expect(moved.token).not.toBe(caller.token);
  });
});
