// A tool call, and a `session/request_permission` for one, as the bridge posts it.

import { literalCommandsIn } from "@bestir/core";
import type { ApprovalPart } from "@bestir/protocol";
import { createPatch } from "diff";
import * as z from "zod";
import type { ReadApproval } from "../approvals/mailbox.ts";
import { commandPart, permissionPart, signed } from "../approvals/words.ts";
import { UNASKED_COMMANDS } from "../briefing.ts";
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

/** As the updates about it add up. */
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
function otherInputOf({ rawInput }: ToolCall): [name: string, value: unknown][] {
  const fields = typeof rawInput === "object" && rawInput !== null ? Object.entries(rawInput) : [];
  return fields.filter(
    ([name]) => !/^(commands?|description|timeout|initial_wait|shellId)$/.test(name),
  );
}

/** Past this, an edit is shown as the whole new file. */
const DIFF_TIME_MAX_MS = 200;
/** The fields of a shell tool that say only where a command runs, and whether it is waited for. */
const PLACE_FIELDS = /^(directory|dir_path|cwd|workdir|is_background|mode)$/;

export const PermissionRequest = z.object({
  toolCall: ToolCall,
  options: z.array(z.object({ optionId: z.string(), name: z.string(), kind: z.string() })),
});
const Posted = PermissionRequest.extend({ command: z.string().optional() });
export type Posted = z.infer<typeof Posted>;

export interface PermissionReply {
  /** Null if the agent offers nothing of that kind. The request is then cancelled. */
  readonly optionId: string | null;
  /** Of a timeout. */
  readonly reason?: string | undefined;
}

export function readApproval(asked: unknown): ReadApproval | null {
  const { data: request } = Posted.safeParse(asked);
  return request === undefined ? null : approvalOf(request);
}

export function approvalOf(request: Posted): ReadApproval<PermissionReply> {
  const { options, toolCall } = request;
  const idOf = (kind: string): string | null =>
    options.find((option) => option.kind === kind)?.optionId ?? null;
  // Any other "always" is written into the user's settings.
  const forSession = options.find(
    ({ kind, name }) => kind === "allow_always" && /\bthis session\b/i.test(name),
  );
  return {
    kind: toolCall.kind === "switch_mode" ? "plan" : "permission",
    parts: [partOf(request)],
    takesNoReason: true,
    widerScope: forSession && `whatever its own "${forSession.name}" does`,
    replyTo({ choice, reason }): PermissionReply {
      if (choice === "deny") return { optionId: idOf("reject_once"), reason };
      return {
        optionId: (choice === "allow-session" && forSession?.optionId) || idOf("allow_once"),
      };
    },
  };
}

function partOf({ toolCall, command }: Posted): ApprovalPart {
  const { title, content, rawInput } = toolCall;
  const texts = textsOf(toolCall);
  const fields = otherInputOf(toolCall).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  if (command !== undefined) return commandPart(command, [...fields, ...texts]);
  const edits = (content ?? []).filter((one) => one.type === "diff");
  if (edits.length > 0) {
    const patches = edits.map(({ path, oldText, newText }) => {
      const patch = createPatch(path, oldText ?? "", newText, "", "", {
        timeout: DIFF_TIME_MAX_MS,
      });
      return patch?.slice(patch.indexOf("--- ")).trimEnd() ?? `${path}\n${signed("+", newText)}`;
    });
    return permissionPart(`Edit ${edits.map(({ path }) => path).join(", ")}`, patches.join("\n"));
  }
  const input = rawInput === undefined ? [] : [JSON.stringify(rawInput, null, 2)];
  return permissionPart(title ?? "Use a tool", [...texts, ...input].join("\n"));
}

/** An environment or further arguments could make any command do something else. */
export function needsNoAsking({ toolCall, command = "" }: Posted): boolean {
  const isPlain = otherInputOf(toolCall).every(([name]) => PLACE_FIELDS.test(name));
  return isPlain && isOwnCommand(command);
}

/** Whether a line holds nothing but the `bestir` commands that need no asking. */
export function isOwnCommand(line: string): boolean {
  const isListed = (words: readonly string[]): boolean =>
    UNASKED_COMMANDS.some((pattern) => {
      const wanted = pattern.split(" ");
      const isOpen = wanted.at(-1) === "*";
      const fixed = isOpen ? wanted.slice(0, -1) : wanted;
      return (
        (isOpen || words.length === fixed.length) && fixed.every((word, n) => word === words[n])
      );
    });
  const commands = literalCommandsIn(line) ?? [];
  return commands.length > 0 && commands.every(isListed);
}
