// The requests that Codex's app-server makes of its interface, which the bridge can answer too.
import type { ApprovalPart, Decision } from "@bestir/protocol";
import * as z from "zod";
import type { ReadApproval } from "../approvals/mailbox.ts";
import { commandPart, permissionPart, Question, questionPart } from "../approvals/words.ts";
import type { ApprovalReply } from "./bridge/notes.ts";

const reason = z.string().nullish();
const Change = z.object({
  path: z.string(),
  kind: z.object({ type: z.string(), move_path: z.string().nullish() }),
  diff: z.string(),
});
/** A secret must not be stored, so only the terminal takes one. */
const OpenQuestion = Question.extend({ id: z.string(), isSecret: z.literal(false).optional() });
const request = <Method extends string, Params extends z.ZodRawShape>(
  method: Method,
  params: Params,
) => z.object({ method: z.literal(method), params: z.object(params), isSubagent: z.boolean() });

const Request = z.discriminatedUnion("method", [
  request("item/commandExecution/requestApproval", {
    reason,
    command: z.string().nullish(),
    cwd: z.string().nullish(),
    networkApprovalContext: z.object({ host: z.string() }).nullish(),
    additionalPermissions: z.unknown().optional(),
  }),
  request("item/fileChange/requestApproval", { reason, grantRoot: z.string().nullish() }).extend({
    changes: z.array(Change).min(1),
  }),
  request("item/permissions/requestApproval", {
    reason,
    permissions: z.record(z.string(), z.unknown()),
  }),
  request("item/tool/requestUserInput", {
    questions: z.array(OpenQuestion).min(1),
  }),
  // One with no fields to fill in asks for permission, as to call an MCP server's tool.
  request("mcpServer/elicitation/request", {
    serverName: z.string(),
    message: z.string(),
    requestedSchema: z.object({ properties: z.strictObject({}) }),
    _meta: z.object({ tool_params: z.unknown().optional() }).nullish(),
  }),
]);

const DECISIONS = {
  allow: "accept",
  "allow-session": "acceptForSession",
  deny: "decline",
  answer: "decline",
} as const;

export function readApproval(asked: unknown): ReadApproval | null {
  const { data: request } = Request.safeParse(asked);
  if (request === undefined) return null;
  const why = "reason" in request.params && request.params.reason;
  const notes = [request.isSubagent && "for a subagent", why && `it says: ${why}`];
  /** A refusal has no field for a reason, so that goes into the turn beside it. */
  const permission = (
    part: ApprovalPart,
    resultOf: (choice: Decision["choice"]) => object,
  ): ReadApproval => ({
    kind: "permission",
    parts: [part],
    replyTo: ({ choice, reason }): ApprovalReply => ({ result: resultOf(choice), words: reason }),
  });
  const byDecision = (choice: Decision["choice"]): object => ({ decision: DECISIONS[choice] });

  switch (request.method) {
    case "item/commandExecution/requestApproval": {
      const {
        command,
        cwd,
        networkApprovalContext: network,
        additionalPermissions: more,
      } = request.params;
      const needs = [
        network && `to reach ${network.host}`,
        !!more && `with ${JSON.stringify(more)}`,
      ];
      return permission(
        commandPart(command ?? "", [cwd && `in ${cwd}`, ...needs, ...notes]),
        byDecision,
      );
    }
    case "item/fileChange/requestApproval": {
      const edits = request.changes.map(
        ({ path, kind, diff }) =>
          `${kind.type} ${path}${kind.move_path ? `, moved to ${kind.move_path}` : ""}\n${diff.trimEnd()}`,
      );
      const { grantRoot } = request.params;
      const widerScope = grantRoot
        ? `all edits below ${grantRoot}`
        : "further edits of these files";
      return {
        ...permission(permissionPart("Make these edits", edits.join("\n"), notes), byDecision),
        widerScope,
      };
    }
    case "item/permissions/requestApproval": {
      const { permissions } = request.params;
      return permission(
        permissionPart("Have these permissions", JSON.stringify(permissions, null, 2), notes),
        (choice) => ({
          permissions: choice === "deny" ? {} : permissions,
          scope: choice === "allow-session" ? "session" : "turn",
        }),
      );
    }
    case "mcpServer/elicitation/request": {
      const { serverName, message, _meta: meta } = request.params;
      const body = [message, meta?.tool_params && JSON.stringify(meta.tool_params, null, 2)]
        .filter(Boolean)
        .join("\n");
      return permission(
        permissionPart(`For the MCP server ${serverName}`, body, notes),
        (choice) =>
          choice === "deny"
            ? { action: "decline", content: null }
            : { action: "accept", content: {} },
      );
    }
    case "item/tool/requestUserInput": {
      const { questions } = request.params;
      return {
        kind: "question",
        parts: questions.map((one) => questionPart(one)),
        replyTo(first, all): ApprovalReply {
          const answers = questions.map(({ id }, at) => [
            id,
            { answers: all[at]?.answers ?? [first.reason] },
          ]);
          return { result: { answers: Object.fromEntries(answers) } };
        },
      };
    }
  }
}
