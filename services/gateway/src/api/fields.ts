import { homedir } from "node:os";
import { PATH_LENGTH_MAX } from "@bestir/protocol";
import * as z from "zod";

/** The gateway's own folder means nothing to a caller, so no path is read as relative to it. */
export const Folder = z
  .string()
  .max(PATH_LENGTH_MAX)
  .regex(/^(\/|~$|~\/)/, "cwd needs a whole path. Begin it with / or ~/.")
  .describe("A whole path. ~ is the home folder of the gateway's user.")
  .transform((path) => path.replace(/^~/, homedir));

/** For a request that waits. It then answers with things as they are, and can be made again. */
export const WAIT_MAX_MS = 60_000;
export const WaitMs = z.coerce.number().min(0).max(WAIT_MAX_MS);
