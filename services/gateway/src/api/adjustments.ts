// Where a route differs from the client's method that it calls. Most routes need nothing here.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { runningServices } from "@bestir/client";
import { HaltMode, PATH_LENGTH_MAX, WaitRequest, withAbsolutePaths } from "@bestir/protocol";
import * as z from "zod";
import type { GatewayParts } from "../parts.ts";

type Fields = Record<string, unknown>;

interface Adjustment {
  /** Take the place of the declared fields of these names. */
  readonly fields?: z.ZodRawShape;
  /** Gives the fields to change, once the request is parsed. `id` is the one in the path. */
  prepare?(parts: GatewayParts, fields: Fields, id: string): Promise<Fields>;
}

/** The gateway's own folder means nothing to a caller, so no path is read as relative to it. */
function wholePath(field: string): z.ZodType<string, string> {
  return z
    .string()
    .max(PATH_LENGTH_MAX)
    .regex(/^(\/|~$|~\/)/, `${field} needs a whole path. Begin it with / or ~/.`)
    .describe("A whole path. ~ is the home folder of the gateway's user.")
    .transform((path) => path.replace(/^~/, homedir));
}
const Folder = wholePath("cwd");

/** For a request that waits. It then answers with things as they are, and can be made again. */
const WAIT_MAX_MS = 60_000;
const WaitMs = z.coerce.number().min(0).max(WAIT_MAX_MS);

/** For every route that has a field of this name. */
export const COMMON_FIELDS: z.ZodRawShape = { cwd: Folder.prefault("~") };

/** By OpenAPI operation id. */
export const ADJUSTMENTS: Readonly<Record<string, Adjustment>> = {
  run: {
    prepare: async (parts, { host, labels }) =>
      host || labels || (await isOnHost(parts)) ? {} : { labels: [] },
  },
  plan: { fields: { file: wholePath("file").optional() } },
  openTerminal: {
    fields: { cwd: Folder.optional() },
    // Another host has a home folder of its own.
    prepare: async (parts, { host = parts.host, cwd }) => ({
      cwd: cwd ?? (host === parts.host ? homedir() : undefined),
    }),
  },
  await: {
    async prepare({ client }, { on }, id) {
      const { cwd } = await client.show(id);
      return { on: withAbsolutePaths(WaitRequest.parse(on), (path) => resolve(cwd, path)) };
    },
  },
  wait: { fields: { timeoutMs: WaitMs.default(WAIT_MAX_MS) } },
  next: { fields: { waitMs: WaitMs.default(0) } },
  halt: { fields: { mode: HaltMode } },
};

/** A gateway in a container of its own is on no host. One whose runner is merely down still is. */
async function isOnHost({ client, home, host }: GatewayParts): Promise<boolean> {
  if ((await runningServices(home)).some(({ name }) => name === "runner")) return true;
  return (await client.hosts.list()).some(({ name }) => name === host);
}
