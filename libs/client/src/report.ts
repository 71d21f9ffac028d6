import { addToSpool, newId, SessionFiles, spoolHoldsReportOf } from "@bestir/machine";
import {
  FORMAT_VERSION,
  type Operations,
  operations,
  Refusal,
  type ReportEntry,
  type ReportKind,
  Unavailable,
} from "@bestir/protocol";
import { SettingsFault } from "@bestir/settings";
import type * as z from "zod";
import { type Connection, check } from "./connection.ts";

export type ReportResult = Readonly<z.infer<Operations["report"]["method"]["output"]>>;

/** Reports on the item that the session was last given. It needs no bus, and never loses one. */
export async function report(
  connection: Connection,
  kind: ReportKind,
  text: string,
  detach: boolean,
): Promise<ReportResult> {
  const { home } = connection;
  const session = await connection.session(operations.report.refusal);
  const item = await new SessionFiles(home, session).currentItem();
  if (item === null) {
    throw new Refusal(
      `Session ${session} has been given no item on this host. Check BESTIR_HOME, or for a pull session run \`bestir next\` first.`,
    );
  }
  const id = newId();
  const header = { v: FORMAT_VERSION, host: await home.hostName(), session, item } as const;
  const entry: ReportEntry = {
    ...header,
    at: Date.now(),
    type: "report",
    id,
    kind,
    text,
    by: "agent",
    detach: detach || undefined,
  };
  check("report", entry);

  // A report never overtakes an earlier one of the same session.
  if (!(await spoolHoldsReportOf(home, session))) {
    try {
      const { outcome, checking } = await connection.ask("report", entry, 0);
      return { id, item, kind, spooled: false, outcome, ...(checking && { checking }) };
    } catch (error) {
      // A mistake in the settings can hide the bus from this command, though not from the runner.
      if (!(error instanceof Unavailable || error instanceof SettingsFault)) throw error;
    }
  }
  // If the request got through after all, its id makes the spooled copy a repeat.
  await addToSpool(home, entry);
  return { id, item, kind, spooled: true, outcome: null };
}
