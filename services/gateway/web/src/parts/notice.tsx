import { plainText } from "@bestir/core";
import type { ComponentChildren, VNode } from "preact";

/** Bestir's own sentences mark commands with backticks. Nothing else in them is markup. */
export function Sentence({ text }: { text: string }): VNode {
  const parts = plainText(text).split(/`([^`\n]+)`/);
  return <>{parts.map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))}</>;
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
