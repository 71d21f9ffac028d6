import { Bus, busAddress } from "@bestir/bus";
import type { Outage } from "@bestir/core";
import { COMMIT, registered, VERSION } from "@bestir/machine";
import { ifUnavailable, type Operations, type ReplyOf, type SelfReport } from "@bestir/protocol";

import type { Connection } from "../connection.ts";

import { BUS_SERVICES, membersOf, ptyHostAnswers, runningServices } from "./members.ts";
import { readOutages } from "./outages.ts";

/** One of each serves the whole fleet, from any machine. */
const CENTRAL: readonly string[] = ["fold", "wake-router", "gateway"];
/** These stand still while pty-host does, through no fault of their own. */
export const NEED_PTY_HOST: readonly string[] = ["producer", "runner"];

type Frozen<T> = { readonly [Key in keyof T]: Readonly<T[Key]> };

export interface StackStatus extends Frozen<Omit<ReplyOf<Operations["status"]>, "outages">> {
  /** The latest times that a process died or hung, oldest first. */
  readonly outages: readonly Outage[];
}

export async function readStatus(connection: Connection): Promise<StackStatus> {
  const { home, env } = connection;
  const running = await runningServices(home);
  const isHere = (name: string): boolean => running.some((service) => service.name === name);
  const processes = await registered(home);
  const otherNamespace = processes.some(({ isForeign }) => isForeign);
  const ptyHostSilent =
    isHere("pty-host") &&
    ptyHostAnswers(home).then(
      (ok) => !ok,
      () => false,
    );
  const bus = await busAddress(home, env)
    .then((address) => Bus.connect(address, "bestir"))
    .catch(ifUnavailable(null));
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
  // Without a bus nothing else can answer, and only the bus is known to be at fault. From a sandbox
  // not even that is known, since it may have a network of its own.
  const isBusAtFault = !missing.includes("nats") && !otherNamespace;
  const onBus = bus ? expected.filter(isStuck) : isBusAtFault ? ["nats"] : [];
  const stuck =
    (await ptyHostSilent) && (bus !== null || !otherNamespace)
      ? ["pty-host", ...onBus.filter((name) => !NEED_PTY_HOST.includes(name))]
      : onBus;
  const setAside =
    bus !== null && (reports.has("wake-router") || !members.has("wake-router"))
      ? await connection.ask("set-aside", {}, 0).catch(ifUnavailable(null))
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
    outages: await readOutages(home),
    watchdog: processes.find(({ services }) => services.includes("watchdog"))?.pid ?? null,
    otherNamespace,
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
export function isOtherBuild({ name, version, commit }: StackStatus["services"][number]): boolean {
  const otherCommit = commit !== null && COMMIT !== null && commit !== COMMIT;
  return name !== "nats" && (version !== VERSION || otherCommit);
}
