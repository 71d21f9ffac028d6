export * from "./client.ts";
export type { EventOptions, FleetEvent } from "./events.ts";
export type { ReportResult } from "./report.ts";
export type { ScheduleOptions } from "./schedules.ts";
export type { AttachEnd, Attachment, AttachOptions, Screen } from "./screens.ts";
export type { OpenOptions } from "./terminals.ts";
