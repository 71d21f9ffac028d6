import { utimesSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { ARCHIVE_PATH, makeMachine, refusalOf, serverScript } from "./machine.testlib.ts";

describe("NATS_SERVER_BIN", () => {
  test("wins over PATH, and comes back absolute however it is written", async () => {
    const { write, locate } = await makeMachine();
    write("bin/nats-server", serverScript("2.15.1"));
    const path = write("bin/my-nats", serverScript("2.10.27"));
    for (const NATS_SERVER_BIN of [path, relative(process.cwd(), path), "my-nats"]) {
      expect(await locate({ NATS_SERVER_BIN })).toEqual({ path, version: "2.10.27" });
    }
  });

  test.each([
    ["too old", serverScript("2.10.26"), 0o755, "is version 2.10.26, older than 2.10.27"],
    ["not executable", serverScript("2.15.1"), 0o644, "is not an executable file"],
    ["another program", "#!/bin/sh\necho v20.20.2\n", 0o755, "is not a nats-server"],
    ["broken", "#!/bin/sh\necho no libc >&2; echo more >&2; exit 1\n", 0o755, "(no libc)"],
    ["without its interpreter", "#!/absent/sh\n", 0o755, "could not be started"],
    ["an endless writer", "#!/bin/sh\nexec /usr/bin/yes\n", 0o755, "printed too much"],
  ])("is refused, with no fallback, when it is %s", async (_, script, mode, cause) => {
    const { write, locate } = await makeMachine();
    write("bin/nats-server", serverScript("2.15.1"));
    const message = await refusalOf(locate({ NATS_SERVER_BIN: write("chosen", script, mode) }));
    expect(message).toContain(cause);
    expect(message).toContain("point it at nats-server 2.10.27 or later");
  });

  test("is refused when it names nothing, or a folder", async () => {
    const { root, locate } = await makeMachine();
    const refusal = (NATS_SERVER_BIN) => refusalOf(locate({ NATS_SERVER_BIN }));
    expect(await refusal(join(root, "absent"))).toContain("does not exist");
    expect(await refusal("absent")).toContain("is not on PATH");
    expect(await refusal(root)).toContain("is not an executable file");
  });

  test("is refused when it hangs, even if it ignores SIGTERM", async () => {
    const { write, locate } = await makeMachine();
    const NATS_SERVER_BIN = write("hangs", "#!/bin/sh\ntrap '' TERM\nwhile :; do :; done\n");
    const message = await refusalOf(locate({ NATS_SERVER_BIN }, { probeTimeoutMs: 200 }));
    expect(message).toContain("did not finish within 0.2 s");
  });
});

describe("an installed server", () => {
  test("is the first on PATH that survives a power loss, and a useless one is mentioned once", async () => {
    const { write, locate, lines } = await makeMachine();
    const useless = write("a/nats-server", serverScript("2.9.10"));
    const older = write("b/nats-server", serverScript("2.11.0"));
    const path = write("c/nats-server", serverScript("2.15.0-RC.1"));
    const later = write("d/nats-server", serverScript("2.15.1"));
    const PATH = [useless, useless, older, path, later].map(dirname).join(":");
    expect(await locate({ PATH, NATS_SERVER_BIN: "" })).toEqual({ path, version: "2.15.0-RC.1" });
    expect(lines).toEqual([`Passing over ${useless}, which is version 2.9.10, older than 2.10.27`]);
  });

  test("is found in a system folder, ahead of the cache, with no PATH at all", async () => {
    const { write, locate } = await makeMachine();
    write("cache/nats-linux-x64/nats-server", serverScript("2.15.1"));
    const path = write("sbin/nats-server", serverScript("2.15.0"));
    expect((await locate({ PATH: undefined })).path).toBe(path);
  });

  test("is not taken from a relative PATH entry", async () => {
    const { write, locate } = await makeMachine();
    const stray = write("project/nats-server", serverScript("2.15.1"));
    const path = write("sbin/nats-server", serverScript("2.15.0"));
    expect((await locate({ PATH: relative(process.cwd(), dirname(stray)) })).path).toBe(path);
  });
});

describe.each(["bin", "cache/nats-linux-x64"])("an older server in %s", (folder) => {
  test("gives way to one that survives a power loss", async () => {
    const { write, publish, locate, cachedPath } = await makeMachine();
    write(`${folder}/nats-server`, serverScript("2.10.27"));
    publish();
    expect(await locate()).toEqual({ path: cachedPath, version: "2.15.1" });
  });

  test("is restarted without a fetch", async () => {
    const { write, publish, locate, releases } = await makeMachine();
    const path = write(`${folder}/nats-server`, serverScript("2.10.27"));
    publish();
    expect([(await locate({}, {}, { upgrade: false })).path, releases.requests]).toEqual([
      path,
      [],
    ]);
  });

  test("is used with a warning if none can be had, and the next try is a week later", async () => {
    const { write, publish, locate, lines, cachedPath } = await makeMachine();
    const path = write(`${folder}/nats-server`, serverScript("2.10.27"));
    expect(await locate()).toEqual({ path, version: "2.10.27" });
    expect(lines.slice(-2).join()).toMatch(/HTTP 404.*can lose writes in a power loss/);
    publish();
    expect((await locate()).version).toBe("2.10.27");
    utimesSync(`${cachedPath}.upgrade-tried`, 0, 0);
    expect((await locate()).version).toBe("2.15.1");
  });
});

describe("the cache", () => {
  test("answers a second start without a request or a word", async () => {
    const { publish, locate, releases, lines } = await makeMachine();
    publish();
    const first = await locate();
    releases.requests.length = 0;
    lines.length = 0;
    expect(await locate()).toEqual(first);
    expect([...releases.requests, ...lines]).toEqual([]);
  });

  test("is under BESTIR_CACHE, else an absolute XDG_CACHE_HOME, else the home folder", async () => {
    const { root, publish, locate } = await makeMachine();
    publish();
    const cacheOf = async (env) => relative(root, join((await locate(env)).path, "../.."));
    const XDG_CACHE_HOME = join(root, "xdg");
    expect(await cacheOf({ XDG_CACHE_HOME })).toBe("cache");
    expect(await cacheOf({ BESTIR_CACHE: "", XDG_CACHE_HOME })).toBe("xdg/bestir");
    expect(await cacheOf({ BESTIR_CACHE: "", XDG_CACHE_HOME: "x" })).toBe("home/.cache/bestir");
  });

  test("has a damaged server replaced", async () => {
    const { write, publish, locate } = await makeMachine();
    publish();
    const path = write("cache/nats-linux-x64/nats-server", "");
    expect(await locate()).toEqual({ path, version: "2.15.1" });
  });

  test("stays empty while several fetches overlap, and serves them all", async () => {
    const { publish, locate, releases, cached, cachedPath } = await makeMachine();
    const archive = publish();
    const held = [];
    releases.pages.set(ARCHIVE_PATH, (response) => held.push(response));
    const fetches = Promise.all([locate(), locate(), locate()]);
    await expect.poll(() => held.length).toBe(3);
    expect(cached()).not.toContain("nats-server");
    for (const response of held) response.end(archive);
    expect(await fetches).toEqual(Array(3).fill({ path: cachedPath, version: "2.15.1" }));
    expect(cached()).toEqual(["nats-server"]);
  });

  test("loses a killed fetch's folder, but keeps one that may be in use", async () => {
    const { write, publish, locate, cached } = await makeMachine();
    publish();
    utimesSync(dirname(write("cache/nats-linux-x64/fetching-old/nats-server", "half")), 0, 0);
    write("cache/nats-linux-x64/fetching-new/nats-server", "half");
    await locate();
    expect(cached()).toEqual(["fetching-new", "nats-server"]);
  });

  test("is named in the refusal when it cannot be made", async () => {
    const { write, locate } = await makeMachine();
    const message = await refusalOf(locate({ BESTIR_CACHE: write("a-file", "") }));
    expect(message).toMatch(/ENOTDIR.*set BESTIR_CACHE/);
  });
});
