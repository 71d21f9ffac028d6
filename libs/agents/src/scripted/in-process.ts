import { Client } from "@bestir/client";
import { Refusal, ReportKind } from "@bestir/protocol";

const client = new Client({ env: process.env });

/** Does what `bestir report` does, with no process to start. False if the report is refused. */
export async function reportInProcess(kind: string, text: string): Promise<boolean> {
  try {
    await client.report(ReportKind.parse(kind), text);
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    console.error(error.message);
    return false;
  }
}
