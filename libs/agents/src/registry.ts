import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude/adapter.ts";
import { exec } from "./exec/adapter.ts";
import { opencode } from "./opencode/adapter.ts";
import { pull } from "./pull/adapter.ts";
import { scripted } from "./scripted/adapter.ts";

export const ADAPTERS: readonly Adapter[] = [claude, opencode, exec, scripted, pull];

export function findAdapter(kind: string): Adapter | null {
  return ADAPTERS.find((adapter) => adapter.kind === kind) ?? null;
}

export function adapterFor(kind: string): Adapter {
  const adapter = findAdapter(kind);
  if (adapter !== null) return adapter;
  const kinds = ADAPTERS.map((known) => known.kind).join(", ");
  throw new Refusal(`There is no agent "${oneLine(kind, NAME_LENGTH_MAX)}". Use one of: ${kinds}.`);
}
