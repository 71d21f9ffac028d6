import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Refusal } from "@bestir/protocol";
import { create } from "tar";
import { expect, onTestFinished } from "vitest";
import { locateNatsServer } from "./locate.ts";

export const SUMS_PATH = "/v2.15.1/SHA256SUMS";
export const ARCHIVE_PATH = "/v2.15.1/nats-server-v2.15.1-linux-amd64.tar.gz";

export const serverScript = (version) => `#!/bin/sh\necho "nats-server: v${version}"\n`;
export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** A loopback site. Each page is a body, or a function that writes the response. */
export async function startSite() {
  const pages = new Map();
  const requests = [];
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    requests.push(pathname);
    const page = pages.get(pathname);
    if (typeof page === "function") page(response);
    else if (page === undefined) response.writeHead(404).end();
    else response.end(page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, pages, requests };
}

/** A machine that is not Debian and has no server, whose releases come from a loopback site. */
export async function makeMachine() {
  const root = mkdtempSync(join(tmpdir(), "bestir binary "));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const releases = await startSite();
  const lines = [];
  const cacheFolder = join(root, "cache/nats-linux-x64");

  function write(name, content, mode = 0o755) {
    const path = join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
    return path;
  }

  function publish({ build = "linux-amd64", script = serverScript("2.15.1"), file } = {}) {
    const name = `nats-server-v2.15.1-${build}`;
    write(`release/${name}/${file ?? "nats-server"}`, script);
    const archive = create({ cwd: join(root, "release"), gzip: true, sync: true }, [name]).read();
    releases.pages.set(`/v2.15.1/${name}.tar.gz`, archive);
    releases.pages.set(
      SUMS_PATH,
      `${sha256("other")}  ${name}.tar.gz.sbom\n${sha256(archive)}  ${name}.tar.gz\n`,
    );
    return archive;
  }

  function locate(env = {}, machine = {}, options = {}) {
    return locateNatsServer({
      ...options,
      env: {
        HOME: join(root, "home"),
        PATH: join(root, "bin"),
        BESTIR_CACHE: join(root, "cache"),
        ...env,
        // Set last and never empty, so that no test can reach the real releases.
        BESTIR_NATS_RELEASES_URL: env.BESTIR_NATS_RELEASES_URL || releases.url,
      },
      progress: (line) => lines.push(line),
      machine: {
        platform: "linux",
        arch: "x64",
        systemFolders: [join(root, "sbin")],
        osReleasePath: join(root, "os-release"),
        ...machine,
      },
    });
  }

  const cachedPath = join(cacheFolder, "nats-server");
  const cached = () => readdirSync(cacheFolder).sort();
  return { root, releases, lines, cachedPath, cached, write, publish, locate };
}

/** The message of the one-line refusal that `attempt` has to end in. */
export async function refusalOf(attempt) {
  const error = await attempt.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Refusal);
  expect(error.message).not.toContain("\n");
  return error.message;
}
