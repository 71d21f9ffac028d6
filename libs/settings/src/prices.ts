// The user's own prices for models, which go before the published list's.
import { oneLine, type Price } from "@bestir/core";
import * as z from "zod";
import type { SettingsFile } from "./file.ts";

export const PRICES_KEY = "prices";
const SHOWN_LENGTH_MAX = 100;

const Dollars = z.number().nonnegative();
const Fields = z.strictObject({
  input: Dollars,
  output: Dollars,
  cache_read: Dollars.optional(),
  cache_write: Dollars.optional(),
});
const Table = z.record(z.string(), z.unknown());

/** By model. One that is written wrongly is left out, and is among `faults`. */
export function readPrices(file: SettingsFile): { prices: Map<string, Price>; faults: string[] } {
  const prices = new Map<string, Price>();
  const faults: string[] = [];
  const form =
    'Write [prices."MODEL"] with the quotes, and below it input, output and, if they differ from input, cache_read and cache_write: each a number of dollars a million tokens.';
  const table = Table.safeParse(file.get(PRICES_KEY) ?? {}).data;
  if (table === undefined)
    return { prices, faults: [`prices in ${file.path} is no table. ${form}`] };
  for (const [model, given] of Object.entries(table)) {
    const { data } = Fields.safeParse(given);
    if (data === undefined) {
      faults.push(
        `The price of ${oneLine(model, SHOWN_LENGTH_MAX)} in ${file.path} cannot be read. ${form}`,
      );
      continue;
    }
    const { input, output, cache_read: cacheRead, cache_write: cacheWrite } = data;
    prices.set(model, { input, output, cacheRead, cacheWrite });
  }
  return { prices, faults };
}
