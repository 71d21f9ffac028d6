import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";

/** `pause` holds new sessions. `stop` holds everything, and aborts what is running. */
export const HaltMode = z.enum(["off", "pause", "stop"]);
export type HaltMode = z.infer<typeof HaltMode>;

/** In the `control` bucket. */
export const HALT_KEY = "halt";
export const Halt = z.looseObject({ v: z.literal(FORMAT_VERSION), mode: z.string() });
export type Halt = z.infer<typeof Halt>;

/** A stored value that cannot be understood may be a halt, so it reads as a pause. */
export function haltModeOf(stored: unknown): HaltMode {
  if (stored === undefined) return "off";
  return HaltMode.safeParse(Halt.safeParse(stored).data?.mode).data ?? "pause";
}
