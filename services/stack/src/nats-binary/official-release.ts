import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { chmod, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@bestir/protocol";
import { extract } from "tar";
import * as z from "zod";
import type { Search } from "./probe.ts";

const RELEASES_URL = "https://github.com/nats-io/nats-server/releases/download";
/** The list has one short line for each of a few dozen files. */
const CHECKSUMS_MAX_BYTES = 256 * 1024;
/** The server is under 20 MB before compression. */
const ARCHIVE_MAX_BYTES = 64 * 1024 * 1024;
/** Progress is shown in quarters, or in steps of this size when the total is unknown. */
const PROGRESS_STEP_BYTES = 4_000_000;

const BUILDS: Record<string, string> = {
  "linux-x64": "linux-amd64",
  "linux-arm64": "linux-arm64",
  "darwin-x64": "darwin-amd64",
  "darwin-arm64": "darwin-arm64",
};

/** Unpacks the server from the NATS project's release in `scratch`, once its checksum matches. */
export async function fetchOfficialRelease(
  version: string,
  scratch: string,
  search: Search,
): Promise<string> {
  const { platform, arch, stallTimeoutMs, progress } = search;
  const build = BUILDS[`${platform}-${arch}`];
  if (build === undefined) throw new Error(`Bestir knows no build for ${platform} on ${arch}`);
  const name = `nats-server-v${version}-${build}`;
  const archiveName = `${name}.tar.gz`;
  const releaseUrl = `${releasesUrlOf(search.env)}/v${version}`;

  progress(`Fetching nats-server once: ${archiveName} from ${new URL(releaseUrl).host}`);
  const checksums = await download(`${releaseUrl}/SHA256SUMS`, CHECKSUMS_MAX_BYTES, stallTimeoutMs);
  const checksum = checksumOf(archiveName, checksums.toString());
  const url = `${releaseUrl}/${archiveName}`;
  const archive = await download(url, ARCHIVE_MAX_BYTES, stallTimeoutMs, steppedProgress(progress));
  if (createHash("sha256").update(archive).digest("hex") !== checksum) {
    throw new Error(`${archiveName} does not match its checksum in SHA256SUMS`);
  }

  const file = join(scratch, archiveName);
  const member = `${name}/nats-server`;
  await writeFile(file, archive);
  await extract({
    file,
    cwd: scratch,
    strict: true,
    // As root, tar would otherwise hand the server to whichever user id built the release.
    preserveOwner: false,
    filter: (path, entry) => path === member && "type" in entry && entry.type === "File",
  });
  const server = join(scratch, member);
  if (!existsSync(server)) throw new Error(`${archiveName} holds no file ${member}`);
  await chmod(server, 0o755);
  return server;
}

function releasesUrlOf(env: NodeJS.ProcessEnv): string {
  const url = z
    .url({ protocol: /^https?$/ })
    .safeParse(env.BESTIR_NATS_RELEASES_URL || RELEASES_URL);
  if (!url.success) throw new Error("BESTIR_NATS_RELEASES_URL is not an http or https address");
  return url.data.replace(/\/+$/, "");
}

function checksumOf(fileName: string, checksums: string): string {
  for (const [, checksum, name] of checksums.matchAll(/^([0-9a-f]{64}) [ *]?(\S+)/gim)) {
    if (name === fileName && checksum !== undefined) return checksum.toLowerCase();
  }
  throw new Error(`SHA256SUMS has no entry for ${fileName}`);
}

/** `totalBytes` is null when the server does not say. */
type OnBytes = (receivedBytes: number, totalBytes: number | null) => void;

function steppedProgress(progress: Search["progress"]): OnBytes {
  let stepShown = 0;
  return (receivedBytes, totalBytes) => {
    const stepBytes = totalBytes === null ? PROGRESS_STEP_BYTES : totalBytes / 4;
    const step = Math.floor(receivedBytes / stepBytes);
    // A compressing proxy announces fewer bytes than come out of it.
    if (step === stepShown || receivedBytes > (totalBytes ?? Infinity)) return;
    stepShown = step;
    const total = totalBytes === null ? "" : ` of ${megabytesOf(totalBytes)}`;
    progress(`Downloaded ${megabytesOf(receivedBytes)}${total} MB`);
  };
}

function megabytesOf(bytes: number): string {
  return (bytes / 1_000_000).toFixed(1);
}

/**
 * Downloads into memory, so that nothing reaches the disk before the caller has checked it.
 * `stallTimeoutMs` is the longest silence: a slow transfer that keeps moving is left to finish.
 */
async function download(
  url: string,
  sizeMaxBytes: number,
  stallTimeoutMs: number,
  onBytes?: OnBytes,
): Promise<Buffer> {
  const controller = new AbortController();
  const stall = setTimeout(
    () => controller.abort(new Error(`nothing arrived for ${stallTimeoutMs / 1000} s`)),
    stallTimeoutMs,
  );
  try {
    const response = await fetch(url, { signal: controller.signal });
    if (!response.ok || response.body === null) throw new Error(`HTTP ${response.status}`);
    const totalBytes = Number(response.headers.get("content-length")) || null;
    const chunks: Uint8Array[] = [];
    let receivedBytes = 0;
    for await (const chunk of response.body) {
      stall.refresh();
      receivedBytes += chunk.length;
      if (Math.max(receivedBytes, totalBytes ?? 0) > sizeMaxBytes) {
        throw new Error(`it is larger than ${sizeMaxBytes} bytes`);
      }
      chunks.push(chunk);
      onBytes?.(receivedBytes, totalBytes);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw new Error(`downloading ${url} failed: ${causeOf(error)}`);
  } finally {
    clearTimeout(stall);
    // An unread body would hold its socket, and with it the process, open.
    controller.abort();
  }
}

/** fetch says only "fetch failed" or "terminated", and keeps the reason in `cause`. */
function causeOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  // When every address of a host fails, the cause is a list with no message of its own.
  return messageOf((cause instanceof AggregateError ? cause.errors[0] : cause) ?? error);
}
