// The permission requests and questions that the plugin passes on, as opencode's events have them.
import type { ApprovalPart } from "@bestir/protocol";
import * as z from "zod";
import type { ReadApproval } from "../approvals/mailbox.ts";
import { commandPart, permissionPart, Question, questionPart } from "../approvals/words.ts";
import type { ApprovalReply } from "./plugin/notes.ts";

const Permission = z.object({
  permission: z.string(),
  patterns: z.array(z.string()),
  /** What its "always" allows, until the process ends. */
  always: z.array(z.string()).default([]),
  metadata: z.record(z.string(), z.unknown()).default({}),
  isSubagent: z.boolean(),
  cwd: z.string(),
});
const Questions = z.object({
  questions: z.array(Question.extend({ multiple: z.boolean().optional() })).min(1),
});

export function readApproval(asked: unknown): ReadApproval | null {
  const questions = Questions.safeParse(asked).data?.questions;
  if (questions !== undefined) {
    return {
      kind: "question",
      parts: questions.map((one) => questionPart(one, one.multiple)),
      // To dismiss a question would end the turn, so a timeout is given as its answer.
      replyTo: (_, all): ApprovalReply => ({
        answers: all.map(({ answers, reason = "" }) => answers ?? [reason]),
      }),
    };
  }
  const { data: request } = Permission.safeParse(asked);
  if (request === undefined) return null;
  return {
    kind: "permission",
    parts: [partOf(request)],
    widerScope:
      request.always.map((pattern) => `${request.permission} ${pattern}`).join(", ") || undefined,
    // A rejection with no message would end the turn too.
    replyTo: ({ choice, reason }): ApprovalReply =>
      choice === "deny"
        ? { reply: "reject", message: reason }
        : { reply: choice === "allow" ? "once" : "always" },
  };
}

function partOf({
  permission,
  patterns,
  metadata,
  isSubagent,
  cwd,
}: z.infer<typeof Permission>): ApprovalPart {
  const { command, diff } = metadata;
  const who = isSubagent && "for a subagent";
  if (permission === "bash") {
    return commandPart(typeof command === "string" ? command : patterns.join("\n"), [
      `from ${cwd}`,
      who,
    ]);
  }
  if (permission === "edit" && typeof diff === "string") {
    return permissionPart(`Edit ${patterns.join(", ")}`, diff.trimEnd(), [who]);
  }
  const details = Object.keys(metadata).length === 0 ? [] : [JSON.stringify(metadata, null, 2)];
  return permissionPart(`Use ${permission} on`, [...patterns, ...details].join("\n"), [who]);
}
