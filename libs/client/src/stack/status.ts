import { Bus, busAddress } from "@bestir/bus";
import { COMMIT, type Home, VERSION } from "@bestir/machine";
import { type Progress, type SelfReport, type SetAside, Unavailable } from "@bestir/protocol";
import type { Connection } from "../connection.ts";
import { BUS_SERVICES, membersOf, type RunningService, runningServices } from "./members.ts";

/** One of each serves the whole fleet, from any machine. */
const CENTRAL: readonly string[] = ["fold", "wake-router", "gateway"];

export interface StackStatus {
  readonly home: string;
  /** The build that asked. */
  readonly version: string;
  readonly commit: string | null;
  /** What runs elsewhere, such as an outside server, has no pid here. */
  readonly services: readonly (Omit<RunningService, "pid"> & { pid: number | null })[];
  readonly missing: readonly string[];
  /** Those whose process lives, and that do not answer on the bus or do not advance. */
  readonly stuck: readonly string[];
  /** Those from another build than the one that asked. */
  readonly mismatched: readonly string[];
  /** By service, for each that answered. */
  readonly progress: Readonly<Record<string, Progress>>;
  /** Null when the wake-router could not be asked. */
  readonly setAside: readonly SetAside[] | null;
}

export async function readStatus(
  connection: Connection,
  home: Home,
  env: NodeJS.ProcessEnv,
): Promise<StackStatus> {
  const running = await runningServices(home);
  const isHere = (name: string): boolean => running.some((service) => service.name === name);
  const bus = await busAddress(home, env)
    .then((address) => Bus.connect(address, "bestir"))
    .catch(nullIfUnavailable);
  const members = new Set(["nats", ...(await membersOf(home))]);
  const expected = BUS_SERVICES.filter((name) => members.has(name));
  const reports = bus
    ? await selfReports(bus, expected, await home.hostName(), isHere).finally(() => bus.close())
    : new Map<string, SelfReport>();
  const outside =
    bus === null || bus.address.embedded
      ? []
      : [{ name: "nats", pid: null, version: bus.serverVersion, commit: null }];
  const elsewhere = [...reports].flatMap(([name, { version = "unknown", commit = null }]) =>
    isHere(name) ? [] : [{ name, pid: null, version, commit }],
  );
  const services = [...outside, ...running, ...elsewhere];
  const missing = [...members].filter((member) => !services.some(({ name }) => name === member));

  const isStuck = (name: string): boolean =>
    reports.has(name) ? reports.get(name)?.progress?.state === "stuck" : isHere(name);
  // Without a bus nothing else can answer, and only the bus is known to be at fault.
  const stuck = bus ? expected.filter(isStuck) : missing.includes("nats") ? [] : ["nats"];
  const setAside =
    bus !== null && (reports.has("wake-router") || !members.has("wake-router"))
      ? await connection.ask("set-aside", {}, 0).catch(nullIfUnavailable)
      : null;
  return {
    home: home.root,
    version: VERSION,
    commit: COMMIT,
    services,
    missing,
    stuck,
    mismatched: [...new Set(services.filter(isOtherBuild).map(({ name }) => name))],
    progress: Object.fromEntries(
      [...reports].map(([name, { progress }]) => [
        name,
        progress ?? { state: "unknown", probes: [] },
      ]),
    ),
    setAside,
  };
}

async function selfReports(
  bus: Bus,
  names: readonly string[],
  host: string,
  isHere: (name: string) => boolean,
): Promise<Map<string, SelfReport>> {
  const ask = async (name: string): Promise<[string, SelfReport][]> => {
    const anywhere = CENTRAL.includes(name) && !isHere(name);
    const report = await bus.selfReportOf(name, anywhere ? undefined : host);
    return report === null ? [] : [[name, report]];
  };
  return new Map((await Promise.all(names.map(ask))).flat());
}

/** Where either build has no commit, only the versions can tell. */
function isOtherBuild({ name, version, commit }: StackStatus["services"][number]): boolean {
  const otherCommit = commit !== null && COMMIT !== null && commit !== COMMIT;
  return name !== "nats" && (version !== VERSION || otherCommit);
}

function nullIfUnavailable(error: unknown): null {
  if (error instanceof Unavailable) return null;
  throw error;
}
