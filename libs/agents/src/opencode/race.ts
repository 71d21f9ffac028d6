// Copies that start together share a database, settings and caches, which each makes or upgrades
// with no lock. The loser's words vary, so any failed start may be a race unless it is known not to be.
import type { LostRace } from "@bestir/core";

/** The list of flags that answers a bad one, or the plugin's words for a bad `--agent` or `--model`. */
const REFUSAL = /\[(boolean|string|number)\]|opencode has no (agent|model) "/;
const DATABASE_IN_USE = /database is locked|Failed query/;

export function lostRaceToStart(lastWords: string): LostRace {
  if (REFUSAL.test(lastWords)) return "no";
  return DATABASE_IN_USE.test(lastWords) ? "likely" : "perhaps";
}
