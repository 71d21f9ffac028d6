import type { SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { useReading } from "../gateway/hooks.ts";
import { usePage } from "../page.ts";
import { Empty, Sentence } from "../parts/notice.tsx";
import { Terminal } from "../terminal/terminal.tsx";

/** A session's terminal, through each restart of its agent. With no process, its last screen. */
export function SessionTerminal({
  session: { id, host, agent, terminal },
}: {
  session: SessionView;
}): VNode {
  // Once it is there it stays, or keys that were meant for it would become the page's shortcuts.
  const hadTerminal = useRef(false);
  hadTerminal.current ||= terminal !== null;
  if (hadTerminal.current) return <Terminal host={host} id={terminal} />;
  if (agent !== "pull") return <LastScreen id={id} />;
  return <NoTerminal why="This agent fetches its own turns, so Bestir runs no process for it." />;
}

function LastScreen({ id }: { id: string }): VNode | null {
  const { api } = usePage();
  const { value, error } = useReading([id], () => api.screen(id));
  if (value !== null) {
    return (
      <div class="console">
        <pre class="frame">{value.text}</pre>
        <footer>Its last screen. It has no process now, and a follow-up resumes it.</footer>
      </div>
    );
  }
  return error === null ? null : <NoTerminal why={error} />;
}

function NoTerminal({ why }: { why: string }): VNode {
  return (
    <Empty title="No terminal to show">
      <p>
        <Sentence text={why} />
      </p>
    </Empty>
  );
}
