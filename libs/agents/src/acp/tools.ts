// A tool call, as the updates about it add up.
import * as z from "zod";
import type { Dialect } from "./dialects.ts";

const Content = z.discriminatedUnion("type", [
  z.object({ type: z.literal("content"), content: z.object({ text: z.string().optional() }) }),
  z.object({
    type: z.literal("diff"),
    path: z.string(),
    oldText: z.string().nullish(),
    newText: z.string(),
  }),
  z.object({ type: z.literal("terminal") }),
]);

export const ToolCall = z.object({
  toolCallId: z.string(),
  kind: z.string().nullish(),
  status: z.string().nullish(),
  title: z.string().nullish(),
  content: z.array(Content.catch({ type: "terminal" })).nullish(),
  rawInput: z.unknown().optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

const ShellInput = z.object({ command: z.string() });

/** What an update leaves out stays as it was. */
export function updated(call: ToolCall | undefined, update: ToolCall): ToolCall {
  const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  return { ...(call ?? update), ...Object.fromEntries(given) };
}

export function commandOf(call: ToolCall, { titleIsCommand }: Dialect): string | undefined {
  if (call.kind !== "execute") return undefined;
  const title = titleIsCommand ? (call.title ?? undefined) : undefined;
  return ShellInput.safeParse(call.rawInput).data?.command ?? title;
}

export function textsOf({ content }: ToolCall): string[] {
  return (content ?? []).flatMap((one) => (one.type === "content" && one.content.text) || []);
}

/** What a shell tool is given besides its command, less what only describes or times it. */
export function otherInputOf({ rawInput }: ToolCall): [name: string, value: unknown][] {
  const fields = typeof rawInput === "object" && rawInput !== null ? Object.entries(rawInput) : [];
  return fields.filter(
    ([name]) => !/^(commands?|description|timeout|initial_wait|shellId)$/.test(name),
  );
}
