import { labelOf, plainText } from "@bestir/core";
import type { ComponentChildren, VNode } from "preact";
import { usePage } from "../page.ts";
import { SessionLink } from "./member.tsx";
import { inLocalTime } from "./time.tsx";

/** A command in backticks, or a session as `labelOf` names it. */
const MARKED = /(`[^`\n]+`|"(?:[^"\\\n]|\\.){1,256}" \([a-z0-9-]+\))/;

/** One of Bestir's own sentences, with its commands set as code and its sessions as links. */
export function Sentence({ text }: { text: string }): VNode {
  const parts = inLocalTime(plainText(text)).split(MARKED);
  return <>{parts.map((part, at) => (at % 2 === 1 ? <Marked key={at} text={part} /> : part))}</>;
}

/** A sentence may quote an agent, so a label is a link only if it is a real session's own. */
function Marked({ text }: { text: string }): VNode | string {
  const { fleet } = usePage();
  if (text.startsWith("`")) return <code>{text.slice(1, -1)}</code>;
  const session = fleet.sessions.value.find(({ id }) => text.endsWith(`(${id})`));
  const isTrue = session !== undefined && labelOf(session.name, session.id) === text;
  return isTrue ? <SessionLink {...session} /> : text;
}

export function Problem({ error }: { error: string | null }): VNode | null {
  if (error === null) return null;
  return (
    <p class="problem" role="alert">
      <Sentence text={error} />
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children}
    </div>
  );
}
