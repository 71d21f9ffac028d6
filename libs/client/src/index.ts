export * from "./client.ts";
export type { ReportResult } from "./report.ts";
export type { ScheduleOptions } from "./schedules.ts";
