import { type Member, oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX } from "@bestir/protocol";
import type { VNode } from "preact";
import { linkTo } from "../browser/address.ts";
import { Icon } from "./icon.tsx";
import { State } from "./state.tsx";

/** A plain terminal goes by its folder. */
export function nameOf({ session, terminal }: Member): string {
  const name = session === null ? terminal.snapshot.cwd.split("/").at(-1) || "/" : session.name;
  return oneLine(name, NAME_LENGTH_MAX);
}

export function MemberState({ member: { session, terminal, urgency } }: { member: Member }): VNode {
  if (session !== null) return <State state={session.status} />;
  if (terminal.state === "unknown") return <State state="unknown" />;
  if (urgency === "attention") return <State state="blocked" />;
  if (urgency === "working") return <State state="working" />;
  return (
    <span class="state faint">
      <Icon name={terminal.state === "active" ? "ring" : "dashes"} />
      {terminal.state}
    </span>
  );
}

export function SessionLink({ id, name }: { id: string; name: string }): VNode {
  return (
    <a class="session-link" href={linkTo({ open: id })}>
      {oneLine(name, NAME_LENGTH_MAX)}
    </a>
  );
}
