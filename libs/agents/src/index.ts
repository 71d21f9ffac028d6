export type * from "./adapter.ts";
export * from "./profiles.ts";
export * from "./registry.ts";
export type * from "./spotters.ts";
export type { ConversationRecord, Transcript, TranscriptReading } from "./transcript.ts";
export type * from "./usage.ts";
