import { describePr, oneLine } from "@bestir/core";
import { LABEL_LENGTH_MAX, type PrResult } from "@bestir/protocol";
import type { VNode } from "preact";
import { toneOf } from "./state.tsx";

/** A pull request with the verdict of its checks. Its address came from outside, so only HTTPS links. */
export function PullRequest({ pr, tabIndex }: { pr: PrResult; tabIndex?: number }): VNode | null {
  if (pr.kind === "unavailable") {
    return (
      <span class="faint" title={`The pull request could not be read: ${pr.detail ?? pr.code}`}>
        unknown
      </span>
    );
  }
  if (pr.kind !== "ok") return null;
  const { url, title, state, checks } = pr.value;
  const tone = { open: checks && toneOf(checks), merged: "calm", closed: "faint" }[state];
  return (
    <a
      class={`pull-request ${tone ?? "faint"}`}
      href={url.startsWith("https://") ? url : undefined}
      target="_blank"
      rel="noreferrer"
      title={oneLine(title, LABEL_LENGTH_MAX)}
      tabIndex={tabIndex}
      onClick={(event) => event.stopPropagation()}
    >
      {describePr(pr)}
    </a>
  );
}
