import { join } from "node:path";
import { version } from "../../../package.json";

export const VERSION: string = version;

/** Defined by the bundler. Source that runs unbundled has none. */
declare const BUILD_COMMIT: string | undefined;

/** The commit that this program was built from, with `-dirty` if files differed from it. */
export const COMMIT: string | null = (typeof BUILD_COMMIT === "string" && BUILD_COMMIT) || null;

/** A built program of this installation. Bundles lie three folders deep, as this file does. */
export function programPath(service: string, program: string = "main"): string {
  return join(import.meta.dirname, "..", "..", "..", "services", service, "dist", `${program}.js`);
}
