import type { ItemView, MessageView, SessionDetail } from "@bestir/protocol";
import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { SessionLink, State } from "../parts/state.tsx";
import { Prose } from "../parts/text.tsx";
import { Age } from "../parts/time.tsx";
import { Evidence } from "./facts.tsx";

/** What the session was given and what came of each, newest first. */
export function Items({ session }: { session: SessionDetail }): VNode {
  return (
    <ol class="items">
      {session.items.toReversed().map((item, index) => (
        // Only the session's own copies of the latest outcome and checks have the whole texts.
        <Item
          key={item.id}
          item={index === 0 ? { ...item, outcome: session.outcome, checks: session.checks } : item}
          session={session}
        />
      ))}
    </ol>
  );
}

function Item({ item, session }: { item: ItemView; session: SessionDetail }): VNode {
  const { id, from, prompt, delivery, report, outcome, checks } = item;
  const { api, fleet } = usePage();
  const readMessage = async (): Promise<MessageView | undefined> => (await api.show(id)).message;
  const sender = fleet.sessions.value.find((other) => other.id === from);
  const said = outcome ?? report;
  const isCommand = session.agent === "exec";
  return (
    <li>
      <h3>
        <State state={outcome?.kind ?? (delivery === "queued" ? "queued" : session.status)} />
        <span class="faint">
          {outcome?.exitCode ? `exit code ${outcome.exitCode} · ` : ""}
          from {sender ? <SessionLink {...sender} /> : (from ?? "a person")}
          {outcome && (
            <>
              {" "}
              · <Age at={outcome.at} ago />
            </>
          )}
        </span>
        <code>{id}</code>
      </h3>
      <Prose
        text={prompt ?? "No prompt. A person does the talking."}
        lines={4}
        as={isCommand ? "command" : "words"}
        readWhole={async () => (await readMessage())?.text}
      />
      {said?.text && (
        <blockquote>
          {outcome === null && <span class="faint">Reported {said.kind}:</span>}
          <Prose
            text={said.text}
            lines={12}
            as={isCommand ? "output" : "words"}
            readWhole={async () => (await readMessage())?.answer}
          />
        </blockquote>
      )}
      {checks.length > 0 ? (
        <Evidence checks={checks} />
      ) : (
        outcome?.evidence && <p class="faint">{outcome.evidence}</p>
      )}
    </li>
  );
}
