import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import {
  ARCHIVE_PATH,
  makeMachine,
  refusalOf,
  SUMS_PATH,
  serverScript,
  sha256,
} from "./machine.testlib.ts";

test.each([
  ["linux", "x64", "linux-amd64"],
  ["linux", "arm64", "linux-arm64"],
  ["darwin", "x64", "darwin-amd64"],
  ["darwin", "arm64", "darwin-arm64"],
])("%s on %s gets the %s build", async (platform, arch, build) => {
  const { publish, locate } = await makeMachine();
  publish({ build });
  expect((await locate({}, { platform, arch })).version).toBe("2.15.1");
});

test("a platform with no build is refused before any request", async () => {
  const { locate, releases } = await makeMachine();
  expect(await refusalOf(locate({}, { arch: "riscv64" }))).toContain("linux on riscv64");
  expect(releases.requests).toEqual([]);
});

test("a redirect is followed, and a download of many chunks is shown in four lines", async () => {
  const { publish, locate, releases, lines } = await makeMachine();
  const padding = randomBytes(2_000_000).toString("base64");
  const archive = publish({ script: `${serverScript("2.15.1")}exit\n${padding}` });
  releases.pages.set("/asset", archive);
  releases.pages.set(ARCHIVE_PATH, (reply) => reply.writeHead(302, { location: "/asset" }).end());
  await locate({ BESTIR_NATS_RELEASES_URL: `${releases.url}/` });
  const steps = lines.filter((line) => line.startsWith("Downloaded"));
  expect(steps.length).toBeGreaterThan(1);
  expect(steps.length).toBeLessThanOrEqual(4);
  expect(steps.at(-1)).toBe("Downloaded 2.0 of 2.0 MB");
});

const halfOf = (archive) => archive.subarray(0, archive.length >> 1);
const announce = (reply, bytes) => reply.writeHead(200, { "content-length": bytes });

test.each([
  ["no checksums", SUMS_PATH, () => undefined, /SHA256SUMS failed: HTTP 404/],
  ["no entry", SUMS_PATH, () => `${sha256("")}  other.zip\n`, /SHA256SUMS has no entry/],
  ["no archive", ARCHIVE_PATH, () => undefined, /tar\.gz failed: HTTP 404/],
  ["half an archive", ARCHIVE_PATH, halfOf, /does not match its checksum/],
  [
    "a sound archive under another checksum",
    SUMS_PATH,
    () => `${sha256("")}  nats-server-v2.15.1-linux-amd64.tar.gz\n`,
    /does not match its checksum/,
  ],
  [
    "a connection that drops",
    ARCHIVE_PATH,
    (archive) => (reply) =>
      announce(reply, archive.length).write(halfOf(archive), () => reply.destroy()),
    /tar\.gz failed: other side closed/,
  ],
  [
    "an archive announced as huge",
    ARCHIVE_PATH,
    (archive) => (reply) => announce(reply, 2 ** 32).write(archive),
    /larger than/,
  ],
  [
    "a huge body of unannounced size",
    SUMS_PATH,
    () => (reply) => reply.write(Buffer.alloc(1_000_000)),
    /larger than/,
  ],
])("a release with %s is refused and leaves nothing", async (_, path, pageOf, cause) => {
  const { publish, locate, releases, cached } = await makeMachine();
  const archive = publish();
  releases.pages.set(path, pageOf(archive));
  const message = await refusalOf(locate());
  expect(message).toMatch(cause);
  expect(message).toContain("install nats-server 2.10.27 or later and set NATS_SERVER_BIN");
  expect(cached()).toEqual([]);
});

test.each([
  ["before the headers", () => {}],
  ["within the body", (reply) => reply.write("0123")],
])("a stall %s ends the download", async (_, page) => {
  const { locate, releases } = await makeMachine();
  releases.pages.set(SUMS_PATH, page);
  expect(await refusalOf(locate({}, { stallTimeoutMs: 200 }))).toContain("nothing arrived for");
});

test.each([
  ["holds no server", { file: "README.md" }, "holds no file"],
  ["holds a server that does not run", { script: "#!/bin/sh\nexit 3\n" }, "exit status 3"],
])("a verified archive that %s is not cached", async (_, contents, cause) => {
  const { publish, locate, cached } = await makeMachine();
  publish(contents);
  expect(await refusalOf(locate())).toContain(cause);
  expect(cached()).toEqual([]);
});

test("a bad releases address is named, and a password in one is never shown", async () => {
  const { locate, releases, lines } = await makeMachine();
  const refusal = (url) => refusalOf(locate({ BESTIR_NATS_RELEASES_URL: url }));
  expect(await refusal("releases")).toContain("BESTIR_NATS_RELEASES_URL is not an http");
  const message = await refusal(releases.url.replace("//", "//user:hunter2@"));
  expect([message, ...lines].join()).not.toContain("hunter2");
});
