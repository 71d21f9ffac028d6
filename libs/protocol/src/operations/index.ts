// Every operation of a fleet. `declaration.ts` says what each holds, and docs/internals/development.md how to add one.

import type { ReplyOf, RequestOf } from "../requests.ts";
import type { Declaration, RouterOperation } from "./declaration.ts";
import { fleet } from "./fleet.ts";
import { plans } from "./plans.ts";
import { queries } from "./queries.ts";
import { sessions } from "./sessions.ts";
import { terminals } from "./terminals.ts";

export type Operations = typeof sessions &
  typeof plans &
  typeof queries &
  typeof terminals &
  typeof fleet;
export const operations: Operations = {
  ...sessions,
  ...plans,
  ...queries,
  ...terminals,
  ...fleet,
};

/** For code that treats all alike. */
export const declarations: ReadonlyMap<string, Declaration> = new Map(Object.entries(operations));

/** Those that the wake-router answers. Each one's name is the last token of its subject. */
export type RouterOperations = {
  [Name in keyof Operations as Operations[Name] extends { answeredBy: "client" }
    ? never
    : Name]: Operations[Name];
};
export type RouterRequest<Name extends keyof RouterOperations> = RequestOf<RouterOperations[Name]>;
export type RouterReply<Name extends keyof RouterOperations> = ReplyOf<RouterOperations[Name]>;
export const routerOperations = Object.fromEntries(
  [...declarations].filter(([, { answeredBy }]) => answeredBy !== "client"),
) as RouterOperations;

export function routerOperation(name: string): RouterOperation | undefined {
  const operation = declarations.get(name);
  return operation?.answeredBy === "client" ? undefined : operation;
}
