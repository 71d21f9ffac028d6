// What Claude Code gives its PermissionRequest hook, and what the hook prints back.
import type { ApprovalPart } from "@bestir/protocol";
import * as z from "zod";
import type { ReadApproval } from "../approvals/mailbox.ts";
import { commandPart, permissionPart, Question, questionPart, signed } from "../approvals/words.ts";

/** What the dialog would offer for "don't ask again". None of these turns all asking off. */
const Suggestion = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("addRules"),
    behavior: z.literal("allow"),
    rules: z.array(z.object({ toolName: z.string(), ruleContent: z.string().optional() })),
  }),
  z.object({ type: z.literal("setMode"), mode: z.literal("acceptEdits") }),
  z.object({ type: z.literal("addDirectories"), directories: z.array(z.string()) }),
]);
type Suggestion = z.infer<typeof Suggestion>;

const Request = z.object({
  tool_name: z.string(),
  tool_input: z.record(z.string(), z.unknown()),
  cwd: z.string().optional(),
  agent_id: z.string().optional(),
  permission_suggestions: z.array(z.unknown()).catch([]),
});
type Request = z.infer<typeof Request>;

const Questions = z.array(Question.extend({ multiSelect: z.boolean().optional() })).min(1);
/** These are strict, so that an input with anything else in it is shown whole. */
const Command = z.strictObject({
  command: z.string(),
  description: z.string().optional(),
  timeout: z.number().optional(),
  run_in_background: z.boolean().optional(),
  dangerouslyDisableSandbox: z.boolean().optional(),
});
const Write = z.strictObject({ file_path: z.string(), content: z.string() });
const Edit = z.strictObject({
  file_path: z.string(),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

export function readApproval(asked: unknown): ReadApproval | null {
  const { data: request } = Request.safeParse(asked);
  if (request === undefined) return null;
  const { tool_name: tool, tool_input: input } = request;
  const replying =
    (allowance: ReadApproval["replyTo"]): ReadApproval["replyTo"] =>
    (first, all) => {
      const decision =
        first.choice === "deny"
          ? { behavior: "deny", message: first.reason }
          : { behavior: "allow", ...(allowance(first, all) as object) };
      return { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
    };

  const questions =
    tool === "AskUserQuestion" ? Questions.safeParse(input.questions).data : undefined;
  if (questions !== undefined) {
    return {
      kind: "question",
      parts: questions.map((one) => questionPart(one, one.multiSelect)),
      replyTo: replying((_, all) => {
        const answers = questions.map(({ question }, at) => [
          question,
          all[at]?.answers?.join(", "),
        ]);
        return { updatedInput: { ...input, answers: Object.fromEntries(answers) } };
      }),
    };
  }
  if (tool === "ExitPlanMode") {
    const parts = [permissionPart("Carry out this plan", String(input.plan ?? "It is empty."))];
    // With no updated input, its dialog stays.
    return { kind: "plan", parts, replyTo: replying(() => ({ updatedInput: {} })) };
  }
  const suggestions = request.permission_suggestions.flatMap(
    (one) => Suggestion.safeParse(one).data ?? [],
  );
  // Any other destination is one of the user's settings files.
  const updatedPermissions = suggestions.map((one) => ({ ...one, destination: "session" }));
  return {
    kind: "permission",
    parts: [partOf(request)],
    widerScope: suggestions.flatMap(scopeOf).join(", ") || undefined,
    replyTo: replying(({ choice }) => (choice === "allow-session" ? { updatedPermissions } : {})),
  };
}

function partOf({
  tool_name: tool,
  tool_input: input,
  cwd,
  agent_id: subagent,
}: Request): ApprovalPart {
  const who = subagent && "for a subagent";
  const command = tool === "Bash" && Command.safeParse(input).data;
  if (command) {
    const unconfined = command.dangerouslyDisableSandbox && "outside the sandbox";
    return commandPart(command.command, [cwd && `in ${cwd}`, unconfined, who]);
  }
  const write = tool === "Write" && Write.safeParse(input).data;
  if (write) return permissionPart(`Write ${write.file_path}`, signed("+", write.content), [who]);
  const edit = tool === "Edit" && Edit.safeParse(input).data;
  if (edit) {
    const change = `${signed("-", edit.old_string)}\n${signed("+", edit.new_string)}`;
    return permissionPart(`Edit ${edit.file_path}`, change, [
      edit.replace_all && "in every place",
      who,
    ]);
  }
  return permissionPart(`Use ${tool} with`, JSON.stringify(input, null, 2), [who]);
}

function scopeOf(suggestion: Suggestion): string[] {
  switch (suggestion.type) {
    case "addRules":
      return suggestion.rules.map(({ toolName, ruleContent }) =>
        ruleContent ? `${toolName}(${ruleContent})` : toolName,
      );
    case "setMode":
      return ["all edits in its folders"];
    case "addDirectories":
      return suggestion.directories.map((folder) => `the folder ${folder}`);
  }
}

/** `hook.sh` puts a subagent's id between the dash and the dot. */
export function isFromSubagent(name: string): boolean {
  return !name.startsWith("ask-.");
}
