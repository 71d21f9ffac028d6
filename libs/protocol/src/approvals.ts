// What an agent stops to ask through its own interface: permission for a tool, a plan's approval, or a
// multiple-choice question. Bestir answers these by program, never by keystroke.
import * as z from "zod";
import { entry } from "./format.ts";
import { EntryId, TerminalId } from "./ids.ts";

/** All the texts of one approval together. `show` gives them whole, and the inbox their ends. */
export const APPROVAL_LENGTH_MAX = 100_000;

export const ApprovalKind = z.enum(["permission", "plan", "question"]);
export type ApprovalKind = z.infer<typeof ApprovalKind>;

/** One thing to decide. Only a question can have several, and each is an entry of the inbox. */
export const ApprovalPart = z.object({
  /** The exact command, edit, plan or question. */
  text: z.string(),
  /** Of a question. */
  options: z.array(z.string()).optional(),
  /** Whether several of the options may be chosen. */
  multiple: z.boolean().optional(),
});
export type ApprovalPart = z.infer<typeof ApprovalPart>;

/** An approval as an adapter reads it from its agent. */
export const AskedApproval = z.object({
  kind: ApprovalKind,
  parts: z.array(ApprovalPart).min(1),
  /** What else `allow-session` would allow, if the agent says. */
  widerScope: z.string().optional(),
  /** Whether the reply has no place for a person's reason, which then travels as a message. */
  takesNoReason: z.boolean().optional(),
});
export type AskedApproval = z.infer<typeof AskedApproval>;

/** It belongs to one process, so no answer to it can reach a later one. */
export const ApprovalEntry = entry("approval", {
  ...AskedApproval.shape,
  id: EntryId,
  terminal: TerminalId,
  /** What it is called in the terminal's mailbox. */
  name: z.string(),
  /** The same for two approvals only if the agent asked for the very same thing. */
  fingerprint: z.string(),
});
export type ApprovalEntry = z.infer<typeof ApprovalEntry>;

export const Decision = z.object({
  choice: z.enum(["allow", "allow-session", "deny", "answer"]),
  /** For a denial. */
  reason: z.string().optional(),
  /** Of a question: the options that were chosen, or a person's own words. */
  answers: z.array(z.string()).optional(),
});
export type Decision = z.infer<typeof Decision>;

/** Decides one part. Its subject is written once, so the first decision stands. */
export const DecisionEntry = entry("decision", {
  ...Decision.shape,
  approval: EntryId,
  part: z.int().nonnegative(),
  /** `earlier` repeats a person's `allow-session` for a process that has not heard it. */
  by: z.enum(["person", "timeout", "earlier"]),
  /** The request that gave it, by which a repeat of it is known. */
  request: EntryId.optional(),
});
export type DecisionEntry = z.infer<typeof DecisionEntry>;

/** The agent no longer waits for Bestir's answer. */
export const ClosingEntry = entry("closing", {
  approval: EntryId,
  /** It took the decision, it was dealt with in the terminal, or it never took the decision. */
  how: z.enum(["taken", "terminal", "lost"]),
});
export type ClosingEntry = z.infer<typeof ClosingEntry>;
