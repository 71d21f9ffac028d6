// Reports that could not reach the bus, kept on disk in the order they were made.
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { Refusal, ReportEntry } from "@bestir/protocol";
import { ifPresent, listFolderQuickly, readJson, writeJson } from "../files/files.ts";
import type { Home } from "./home.ts";

const SPOOL_REPORTS_MAX = 10_000;

/** `<position>_<session>_<report>.json`. Temp files and files set aside do not match. */
const SPOOLED = /^\d+_[^_]+_[^_.]+\.json$/;

export async function addToSpool(home: Home, report: ReportEntry): Promise<void> {
  const names = await namesIn(home);
  if (names.length >= SPOOL_REPORTS_MAX) {
    throw new Refusal(
      `${SPOOL_REPORTS_MAX} reports already wait for the bus. Run \`bestir up\`, then report again.`,
    );
  }
  // Counting on from the last file keeps the order when the clock is set back.
  const position = Number.parseInt(names.at(-1) ?? "0", 10) + 1;
  const name = `${String(position).padStart(12, "0")}_${report.session}_${report.id}.json`;
  await writeJson(join(home.spool, name), report);
}

export async function spoolHoldsReportOf(home: Home, session: string): Promise<boolean> {
  return (await namesIn(home)).some((name) => name.includes(`_${session}_`));
}

/**
 * Hands each report to `store`, oldest first, and removes it once that has succeeded. One that is
 * damaged, or that `store` refuses, is renamed and kept, so that it blocks none behind it.
 */
export async function drainSpool(
  home: Home,
  store: (report: ReportEntry) => Promise<void>,
  onSetAside: (problem: string) => void,
): Promise<void> {
  for (const name of await namesIn(home)) {
    const path = join(home.spool, name);
    try {
      const report = await readJson(path, ReportEntry);
      if (report !== null) await store(report);
      await rm(path, { force: true });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await ifPresent(rename(path, `${path}.set-aside`));
      onSetAside(error.message);
    }
  }
}

async function namesIn(home: Home): Promise<string[]> {
  return (await listFolderQuickly(home.spool)).filter((name) => SPOOLED.test(name));
}
