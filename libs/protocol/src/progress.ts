import * as z from "zod";

/** `unknown` means that the probe could not run, which is neither health nor a fault. */
export const ProgressState = z.enum(["advancing", "stuck", "unknown"]);

/** One thing that a service must keep up with: a stream that it reads, or work that it owes. */
export const ProbeResult = z.object({ name: z.string(), state: ProgressState, detail: z.string() });
export type ProbeResult = z.infer<typeof ProbeResult>;

/** Whether a service is getting its work done. Its state is that of its worst probe. */
export const Progress = z.object({ state: ProgressState, probes: z.array(ProbeResult) });
export type Progress = z.infer<typeof Progress>;

/** How long a probe may take before it counts as unknown. */
export const PROBE_TIMEOUT_MS = 5_000;

/** What a service says of itself on its `pingSubject`. One that predates a field leaves it out. */
export const pingOperation = {
  request: z.object({ progress: z.boolean() }),
  reply: z.object({
    host: z.string().optional(),
    version: z.string().optional(),
    /** Null for a build that had no commit to name. */
    commit: z.string().nullable().optional(),
    /** Only if it was asked for. */
    progress: Progress.optional(),
  }),
} as const;
export type SelfReport = z.infer<typeof pingOperation.reply>;
