import * as z from "zod";
import type { Bus } from "./connection.ts";
import { managerOf } from "./jetstream.ts";
import { ITEMS } from "./streams.ts";

const Stamped = z.object({ ts: z.string() });

/** Now, in milliseconds on the clock that stamps what is stored. */
export async function serverTime(bus: Bus): Promise<number> {
  const info = await (await managerOf(bus)).streams.info(ITEMS.name);
  return Date.parse(Stamped.parse(info).ts);
}
