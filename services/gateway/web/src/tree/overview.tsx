import { bestMatch, type Member, overviewRows, searchFor, URGENCIES } from "@bestir/core";
import { useComputed, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Filter } from "../browser/kept.ts";
import { usePage } from "../page.ts";
import { Icon } from "../parts/icon.tsx";
import { Empty } from "../parts/text.tsx";
import { Tree } from "./tree.tsx";

/** After the mouse has been still this long, the rows are sorted by urgency again. */
const HOLD_MS = 5_000;
const FILTERS = ["all", ...URGENCIES, "unread"] as const;

/** What everyone is doing: the tree, with its search and its filters. */
export function Overview(): VNode {
  const { address, fleet, layout, unread, modal } = usePage();
  const { search, filter } = layout;
  /** While a mouse moves over the rows, none of them moves away from under it. */
  const heldOrder = useSignal<ReadonlyMap<string, number> | undefined>(undefined);
  const holdEnd = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const narrowed = useComputed(() => filter.value !== "all" || search.value.trim() !== "");

  const passes = (name: Filter, { session, urgency }: Member): boolean =>
    name === "unread"
      ? session !== null && unread.has(session)
      : name === "all" || name === urgency;
  const found = useComputed(() => new Set(fleet.members.value.filter(searchFor(search.value))));
  const counts = useComputed(() =>
    FILTERS.map((name) => [...found.value].filter((member) => passes(name, member)).length),
  );
  const rows = useComputed(() => {
    const folded = new Set(narrowed.value ? [] : layout.folded.value);
    return overviewRows(fleet.members.value, {
      wants: (member) => found.value.has(member) && passes(filter.value, member),
      isFolded: ({ key }) => folded.has(key),
      heldOrder: heldOrder.value,
    });
  });

  if (fleet.members.value.length === 0) {
    return (
      <Empty title="No sessions yet">
        <p>Give an agent a task. It shows here with every child that it starts.</p>
        <button type="button" class="primary" onClick={() => (modal.value = { is: "start" })}>
          Start a session
        </button>
        <p>
          Or in a terminal: <code>bestir run "a task"</code>
        </p>
      </Empty>
    );
  }

  const match =
    search.value.trim() === "" ? null : (bestMatch(rows.value, search.value)?.key ?? null);

  function markFoundRead(): void {
    if (search.value.trim() === "") unread.markAllRead(fleet.sessions.value);
    else unread.markRead([...found.value].flatMap(({ session }) => session ?? []));
  }

  function holdOrder({ pointerType }: PointerEvent): void {
    if (pointerType !== "mouse") return;
    heldOrder.value ??= new Map(rows.value.map(({ member }, place) => [member.key, place]));
    clearTimeout(holdEnd.current);
    holdEnd.current = setTimeout(releaseOrder, HOLD_MS);
  }

  function releaseOrder(): void {
    heldOrder.value = undefined;
  }

  function showAll(): void {
    search.value = "";
    filter.value = "all";
  }

  return (
    <section class="overview" aria-label="Fleet">
      <div class="toolbar">
        <label class="search">
          <Icon name="search" />
          <input
            id="search"
            type="search"
            aria-label="Search"
            placeholder="Search"
            autocomplete="off"
            value={search.value}
            onInput={({ currentTarget }) => (search.value = currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key !== "Enter" && event.key !== "ArrowDown") return;
              event.preventDefault();
              document.getElementById("tree")?.focus();
              if (event.key === "Enter" && match !== null) address.go({ open: match });
            }}
          />
          <kbd>/</kbd>
        </label>
        <fieldset class="filters" aria-label="Show">
          {FILTERS.map((name, index) => (
            <label key={name}>
              <input
                type="radio"
                name="filter"
                checked={filter.value === name}
                onChange={() => (filter.value = name)}
              />
              {name} <span class="count">{counts.value[index]}</span>
            </label>
          ))}
        </fieldset>
        {filter.value === "unread" && rows.value.length > 0 && (
          <button type="button" class="quiet" onClick={markFoundRead}>
            Mark all read
          </button>
        )}
      </div>
      {rows.value.length === 0 ? (
        <Empty title="Nothing matches">
          <p>
            A search looks at names, ids, statuses, summaries, hosts, folders, branches and PRs.
          </p>
          <button type="button" onClick={showAll}>
            Show everything
          </button>
        </Empty>
      ) : (
        <div class="rows" onPointerMove={holdOrder} onPointerLeave={releaseOrder}>
          <Tree rows={rows.value} folds={!narrowed.value} match={match} />
        </div>
      )}
    </section>
  );
}
