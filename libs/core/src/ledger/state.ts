// What the ledger holds for each session. Every rule reads these, and only the ledger changes them.
import {
  type Entry,
  type EntryHeader,
  FORMAT_VERSION,
  type SessionSpec,
  type Wake,
} from "@bestir/protocol";

/** An entry with its place in the `ITEMS` stream, which is the only order that rules rely on. */
export type Placed<Type extends Entry["type"] = Entry["type"]> = Extract<Entry, { type: Type }> & {
  readonly seq: number;
};

export class Item {
  readonly id: string;
  readonly dispatch: Placed<"dispatch">;
  /** Its place among the session's items, from 0. */
  readonly position: number;
  /** The session's item before it. */
  readonly previous: Item | null;
  readonly reports: Placed<"report">[] = [];
  /** By the id of the report that each turns down. */
  readonly verdicts: Map<string, Placed<"verdict">> = new Map();
  /** By the id of a `done`: how the checks last stood for it. */
  readonly rounds: Map<string, Placed<"check">> = new Map();
  /** The ids of the `blocked` reports that were lifted without a message. */
  readonly unblocked: Set<string> = new Set();
  readonly denials: Placed<"denial">[] = [];
  /** By the id of a `done`: the commit that it stands for, and a person's verdict on that. */
  readonly submissions: Map<string, Placed<"submission">> = new Map();
  readonly reviews: Map<string, Placed<"review">> = new Map();
  /** The commits that its target was about to be moved to, in order. */
  readonly candidates: Placed<"candidate">[] = [];
  /** By the id of a `done`: how far its pull request has come. */
  readonly pullRequests: Map<string, Placed<"pull-request">> = new Map();
  landed: Placed<"landed"> | null = null;
  stalls: number = 0;
  /** The place of the first abort that found it open. The session keeps only its latest. */
  abortedAt: number | null = null;
  outcome: Placed<"outcome"> | null = null;

  constructor(dispatch: Placed<"dispatch">, previous: Item | null) {
    this.id = dispatch.item;
    this.dispatch = dispatch;
    this.position = previous === null ? 0 : previous.position + 1;
    this.previous = previous;
  }
}

export interface Attempt {
  readonly entry: Placed<"attempt">;
  /** Null while the attempt is open. */
  result: Placed<"receipt" | "miss"> | null;
  answer: { readonly at: number; readonly seq: number } | null;
}

/** One process of a session, from the cold attempt that was to start it. */
export interface Launch {
  readonly terminal: string;
  readonly attempt: Attempt;
  pid: number | null;
  stalled: boolean;
  /** Those that its agent still waits on. */
  readonly approvals: Set<Approval>;
  exit: Placed<"exit"> | null;
}

/** How the delivery of one item, wake or nudge has gone. */
export interface Delivery {
  attempt: Attempt | null;
  /** Attempts that really were made, and missed. */
  misses: number;
  drop: Placed<"drop"> | null;
}

export interface Wait {
  readonly entry: Placed<"wait">;
  /** The session that it is for, if it is for one. */
  readonly target: Session | null;
  holdUp: Placed<"hold-up"> | null;
  settle: Placed<"settle"> | null;
}

export interface Approval {
  readonly entry: Placed<"approval">;
  /** By part. */
  readonly decisions: Map<number, Placed<"decision">>;
  closing: Placed<"closing"> | null;
}

/** A session that another comes after. Its items count from the one that was latest at the time. */
export interface Dependency {
  readonly session: Session;
  readonly from: number;
}

export class Session {
  readonly id: string;
  readonly host: string;
  readonly spec: SessionSpec;
  readonly first: Item;
  /** In the order of dispatch, starting with `first`. */
  readonly items: Item[];
  readonly itemsById: Map<string, Item>;
  readonly parent: Session | null;
  readonly children: Session[] = [];
  readonly dependencies: Dependency[] = [];
  /** The sessions that come after it, or after one whose place it took. */
  readonly dependents: Session[] = [];
  /** By source, in the order of minting. */
  readonly wakes: Map<string, Wake>;
  readonly wakesById: Map<string, Wake> = new Map();
  readonly backlog: Backlog = new Backlog();
  /** By the id of the message. */
  readonly deliveries: Map<string, Delivery> = new Map();
  readonly attempts: Attempt[] = [];
  readonly waits: Wait[] = [];
  /** What it has been told, and what its agents have asked approval for, in order. */
  readonly messages: Placed<"message">[] = [];
  readonly approvals: Approval[] = [];
  /** The ids of the sessions that have waited for this one to end. */
  readonly waiters: Set<string> = new Set();
  /** The hosts whose rules read this session, each with the place of the entry that made it so. */
  readonly followers: Map<string, number> = new Map();
  /** The ids of the entries that a person took out of the inbox. */
  readonly dismissed: Set<string> = new Set();
  /** The latest of each. */
  wake: Wake | null = null;
  launch: Launch | null = null;
  abort: Placed<"abort"> | null = null;
  receipt: Placed<"receipt"> | null = null;
  conversation: string | null;
  /** The fault of the model's service that nothing has come after. */
  fault: Placed<"fault"> | null = null;
  /** How many faults there have been in all, and since the model last answered. */
  readonly faults: { total: number; inARow: number } = { total: 0, inARow: 0 };
  /** The session that was dispatched to take its place. */
  successor: Session | null = null;
  /** What the processes of every attempt up to this number left running has been ended. */
  sweptThrough: number = 0;
  /** Every attempt up to this number that was recorded has been answered. */
  answeredThrough: number = 0;
  /** The place of its latest accepted `done --detach`, or 0. */
  detachedBefore: number = 0;
  /** Rises with each change, so that a reader can tell whether what it saw still holds. */
  revision: number = 0;
  /** The place of its latest entry. Unlike `revision`, it does not move for a wake. */
  seq: number;
  /** When its first and its latest entry were stored, on the bus's clock. */
  readonly firstStoredAt: number;
  storedAt: number;

  constructor(
    first: Item,
    spec: SessionSpec,
    parent: Session | null,
    wakes: Map<string, Wake>,
    storedAt: number,
  ) {
    this.id = first.dispatch.session;
    this.host = first.dispatch.host;
    this.spec = { ...spec, parent: parent?.id ?? null };
    this.first = first;
    this.items = [first];
    this.itemsById = new Map([[first.id, first]]);
    this.parent = parent;
    this.wakes = wakes;
    this.conversation = broughtConversation(spec);
    this.seq = first.dispatch.seq;
    this.firstStoredAt = storedAt;
    this.storedAt = storedAt;
  }
}

class Backlog {
  /** Its items that have no outcome, in the order of dispatch. */
  readonly undecided: Set<Item> = new Set();
  /** By source: the item, its own or a child's, whose news for it has no wake yet. */
  readonly unminted: Map<string, Item> = new Map();
  /** Its wakes that were neither suppressed when minted nor recorded since, in the order of minting. */
  readonly undelivered: Set<Wake> = new Set();
  /** Its children's items whose results it may be yet to hear, each with its child. */
  readonly unheard: Map<Item, Session> = new Map();
}

/** The start of an entry about one item, or by default about the session as a whole. */
export function headerFor(session: Session, at: number, item: Item = session.first): EntryHeader {
  return { v: FORMAT_VERSION, host: session.host, session: session.id, item: item.id, at };
}

/** The conversation that was begun before the session was, if there is one. */
export function broughtConversation(
  spec: Pick<SessionSpec, "adopts" | "conversation">,
): string | null {
  return spec.adopts?.conversation ?? spec.conversation ?? null;
}
