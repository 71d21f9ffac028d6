import { join } from "node:path";
import { version } from "../../../package.json";

export const VERSION: string = version;

/** A built program of this installation. Bundles lie three folders deep, as this file does. */
export function programPath(service: string, program: string = "main"): string {
  return join(import.meta.dirname, "..", "..", "..", "services", service, "dist", `${program}.js`);
}
