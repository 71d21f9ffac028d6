export * from "./client.ts";
export type { ReportResult } from "./report.ts";
