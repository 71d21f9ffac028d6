import { type Foreground, LABEL_LENGTH_MAX } from "@bestir/protocol";
import { type ProcessTable, procTable, psTable } from "./process-table.ts";
import { type Listener, type Stop, withoutRepeats } from "./shared-watch.ts";

const FOREGROUND_POLL_MS = 1000;
/** How many times rarer the poll is for a terminal in which a change would come with a poke. */
const FOREGROUND_REST_FACTOR = 30;
/** The waits between the looks that follow a poke. A mark comes before its program has started. */
const FOREGROUND_SETTLE_WAITS_MS = [20, 60, 200, 400];

export type ForegroundWatch = {
  /** Says that the foreground is about to change: call it at a command mark and at a prompt. */
  poke(): void;
  stop: Stop;
};

export type ForegroundSensor = {
  /** Hears null when it cannot tell. A shell is idle when the pid that it hears is `rootPid`. */
  watch(
    rootPid: number,
    listener: Listener<Foreground | null>,
    isAtRest?: () => boolean,
  ): ForegroundWatch;
  /**
   * Every process in the foreground, for an agent that runs behind `npx` or a pipe. It reads the
   * whole process table, and gives null when it cannot tell.
   */
  members(rootPid: number): Promise<Foreground[] | null>;
};

export type ForegroundSensorOptions = { table?: ProcessTable; pollMs?: number };

/** Make one for the whole producer, so that terminals share each listing of the processes. */
export function createForegroundSensor(options: ForegroundSensorOptions = {}): ForegroundSensor {
  const { pollMs = FOREGROUND_POLL_MS } = options;
  const table = options.table ?? (process.platform === "linux" ? procTable() : psTable());

  async function members(rootPid: number): Promise<Foreground[] | null> {
    const rows = await table.all();
    const group = rows.find((row) => row.pid === rootPid)?.foregroundGroup ?? 0;
    const found = rows.filter((row) => group > 0 && row.group === group).map(described);
    return found.length > 0 ? found.sort((a, b) => a.pid - b.pid) : null;
  }

  async function leader(rootPid: number): Promise<Foreground | null> {
    const root = await table.one(rootPid);
    if (!root || root.foregroundGroup <= 0) return null;
    const row = root.foregroundGroup === rootPid ? root : await table.one(root.foregroundGroup);
    // The first program of a pipeline leads its group, and may be the first to end.
    return row ? described(row) : ((await members(rootPid))?.[0] ?? null);
  }

  return {
    members: (rootPid) => members(rootPid).catch(() => null),
    watch: (rootPid, listener, isAtRest) =>
      sample(
        () => leader(rootPid).catch(() => null),
        () => (isAtRest?.() ? pollMs * FOREGROUND_REST_FACTOR : pollMs),
        withoutRepeats(listener),
      ),
  };
}

function described({ pid, name }: Foreground): Foreground {
  return { pid, name: name.slice(0, LABEL_LENGTH_MAX) };
}

function sample(
  read: () => Promise<Foreground | null>,
  pollInterval: () => number,
  listener: Listener<Foreground | null>,
): ForegroundWatch {
  let waits = [...FOREGROUND_SETTLE_WAITS_MS];
  let timer: NodeJS.Timeout | undefined;
  let [lookIsNear, stopped] = [true, false];

  function lookLater(): void {
    lookIsNear = waits.length === FOREGROUND_SETTLE_WAITS_MS.length;
    const pollMs = pollInterval();
    // Polls fall on the same beat for every terminal, so that they can share one listing.
    timer = setTimeout(look, waits.shift() ?? pollMs - (performance.now() % pollMs));
  }

  async function look(): Promise<void> {
    lookIsNear = true;
    const foreground = await read();
    if (stopped) return;
    lookLater();
    listener(foreground);
  }

  void look();
  return {
    poke() {
      waits = [...FOREGROUND_SETTLE_WAITS_MS];
      // A flood of pokes must not keep putting the look off.
      if (lookIsNear || stopped) return;
      clearTimeout(timer);
      lookLater();
    },
    stop() {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
