import { plainText } from "@bestir/core";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "./hooks.ts";

interface ProseProps {
  readonly text: string;
  readonly lines: number;
  /** Of a program's output it is the end that shows, since that is where it says what went wrong. */
  readonly as?: "words" | "command" | "output";
}

/** Words from outside, as plain text. Past `lines` they are cut, until more is asked for. */
export function Prose({ text, lines, as = "words" }: ProseProps): VNode {
  const block = useRef<HTMLParagraphElement>(null);
  const { width } = useSize(block);
  const [whole, setWhole] = useState(false);
  const [overflows, setOverflows] = useState(false);
  useLayoutEffect(() => {
    if (block.current) setOverflows(block.current.scrollHeight > block.current.clientHeight + 1);
  }, [text, width, whole]);

  const all = plainText(text).trim().split("\n");
  const shown = as === "output" && !whole ? all.slice(-lines) : all;
  return (
    <div class={as === "words" ? "prose" : "prose code"}>
      <p ref={block} style={{ "--lines": whole ? "none" : lines }}>
        {shown.join("\n")}
      </p>
      {(overflows || whole || shown.length < all.length) && (
        <button type="button" class="bare link" onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}
