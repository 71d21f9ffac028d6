import { plainText } from "@bestir/core";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSize } from "./use-size.ts";

/** What an agent or a person wrote, as plain text. Past `lines` it is cut, until more is asked for. */
export function Prose({
  text,
  lines,
  code = false,
}: {
  text: string;
  lines: number;
  code?: boolean;
}): VNode {
  const block = useRef<HTMLParagraphElement>(null);
  const { width } = useSize(block);
  const [whole, setWhole] = useState(false);
  const [isCut, setIsCut] = useState(false);
  useLayoutEffect(() => {
    if (block.current) setIsCut(block.current.scrollHeight > block.current.clientHeight + 1);
  }, [text, width, whole]);
  return (
    <div class={code ? "prose code" : "prose"}>
      <p ref={block} style={{ "--lines": whole ? "none" : lines }}>
        {plainText(text).trim()}
      </p>
      {(isCut || whole) && (
        <button type="button" class="bare link" onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}
