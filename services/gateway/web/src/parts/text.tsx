// Bestir's own sentences, and words from outside.
import { isExcerpt, labelOf, plainText } from "@bestir/core";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { useAction, useSize } from "./hooks.ts";
import { SessionLink } from "./state.tsx";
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

/** More than the widest line holds. */
const LINE_LENGTH_MAX = 400;
/** A browser takes time with the square of a word's length to wrap it. */
const LONG_RUN = /(\S{1000})/u;

/** Text from outside, of any length. */
export function Words({ text }: { text: string }): VNode {
  return (
    <>
      {text.split(LONG_RUN).map((piece, at) =>
        at % 2 === 0 ? (
          piece
        ) : (
          <span key={at} class="long-run">
            {piece}
          </span>
        ),
      )}
    </>
  );
}

interface ProseProps {
  readonly text: string;
  readonly lines: number;
  /** Of a program's output it is the end that shows, since that is where it says what went wrong. */
  readonly as?: "words" | "command" | "output";
  /** Fetches all of a text that may have come as an excerpt. */
  readonly readWhole?: (() => Promise<string | null | undefined>) | undefined;
}

/** Words from outside, as plain text. Past `lines` they are cut, until more is asked for. */
export function Prose({ text, lines, as = "words", readWhole }: ProseProps): VNode {
  const block = useRef<HTMLParagraphElement>(null);
  const { width } = useSize(block);
  const action = useAction();
  const [isOpen, setIsOpen] = useState(false);
  const [fetched, setFetched] = useState<{ of: string; whole: string } | null>(null);
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    if (block.current) setOverflows(block.current.scrollHeight > block.current.clientHeight + 1);
  }, [text, width, isOpen]);

  const whole = fetched?.of === text ? fetched.whole : null;
  const lacksSome = readWhole !== undefined && whole === null && isExcerpt(text);
  const isWhole = isOpen && !lacksSome;
  const all = plainText(whole ?? text).trim();
  const room = lines * LINE_LENGTH_MAX;
  const part =
    as === "output" ? all.slice(-room).split("\n").slice(-lines).join("\n") : all.slice(0, room);

  async function toggle(): Promise<void> {
    if (lacksSome) setFetched({ of: text, whole: (await readWhole()) ?? text });
    setIsOpen(!isWhole);
  }

  return (
    <div class={as === "words" ? "prose" : "prose code"}>
      <p ref={block} style={{ "--lines": isWhole ? "none" : lines }}>
        <Words text={isWhole ? all : part} />
      </p>
      {(overflows || isWhole || lacksSome || part.length < all.length) && (
        <button
          type="button"
          class="bare link"
          aria-busy={action.busy}
          onClick={() => action.run(toggle)}
        >
          {isWhole ? "Show less" : "Show all"}
        </button>
      )}
      <Problem error={action.error} />
    </div>
  );
}
