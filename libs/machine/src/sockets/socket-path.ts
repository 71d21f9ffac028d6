import { mkdtemp, rm, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** macOS allows 104 bytes and Linux 108, the closing NUL included. Longer paths are cut silently. */
const SOCKET_PATH_MAX_BYTES = 103;

/**
 * Calls `use` with a name for the socket at `path` that is short enough to bind or connect to.
 * A long path is reached through a link that lasts only for the call, so the socket itself stays
 * in its private folder, out of reach of whatever cleans /tmp.
 */
export async function withSocketPath<T>(
  path: string,
  use: (shortPath: string) => Promise<T>,
): Promise<T> {
  if (Buffer.byteLength(path) <= SOCKET_PATH_MAX_BYTES) return use(path);
  // Not $TMPDIR, which can be as long as the path that it would stand in for.
  const folder = await mkdtemp("/tmp/bestir-");
  try {
    await symlink(dirname(path), join(folder, "run"));
    return await use(join(folder, "run", basename(path)));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
