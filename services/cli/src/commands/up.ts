// The ways of starting the stack: up, serve and service.
import {
  BUS_SERVICES,
  isOtherBuild,
  membersOf,
  missingServices,
  runningServices,
  stopIdlePtyHost,
  stopServices,
} from "@bestir/client";
import {
  dashboardLink,
  gatewayOrigin,
  Home,
  listSubfolders,
  membershipOf,
  readGatewayAccess,
  registerSelf,
  withLock,
} from "@bestir/machine";
import { firstIssue, messageOf, NewHostName, Refusal } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { readSetting, readSettings, withFlags } from "@bestir/settings";
import {
  type BusFlags,
  type Daemon,
  hasUnits,
  installUnits,
  listeningAskedFor,
  listeningOf,
  type Mode,
  startEmbeddedServer,
  startStack,
  uninstallUnits,
} from "@bestir/stack";
import { RESTART } from "../doctor/finding.ts";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";

interface UpFlags extends OutputFlags, BusFlags {
  readonly detach?: boolean;
  readonly name?: string;
  /** How a detached `up` starts the process that runs these services. */
  readonly serve?: string[];
}

export async function up(flags: UpFlags): Promise<void> {
  if (flags.serve !== undefined) return serveHere(flags.serve, "detached");

  const home = Home.of(process.env);
  const here: { serving?: Promise<void> } = {};
  const inForeground = async (names: readonly string[]): Promise<Daemon> => {
    let failure: Refusal | null = null;
    here.serving = serveHere(names, "foreground");
    void here.serving
      .then(() => "Stopped before the stack was ready.", messageOf)
      .then((cause) => {
        failure = new Refusal(cause);
      });
    return { pid: process.pid, failure: async () => failure };
  };
  const env = withFlags(process.env, { replicas: flags.replicas });
  const listen = await listeningAskedFor(home, env, flags);
  if (flags.name !== undefined) await nameHost(home, flags.name);
  const startServices = flags.detach ? undefined : inForeground;
  const started = await startStack({ home, env, listen, progress: tell, startServices });

  const listening = await listeningOf(home);
  // A script asks for the link with --json, unless the output is that of a stack in the foreground.
  const isRead = process.stdout.isTTY && process.stderr.isTTY;
  const dashboard = await linkToShow(home, isRead || (Boolean(flags.json) && !here.serving));
  const services = await runningServices(home);
  print(flags, { started, services, dashboard, listening }, () => {
    if (started.length === 0) return "Bestir is already running.";
    const link = dashboard === null ? "" : `\nDashboard: ${dashboard}`;
    const stop = !here.serving ? "`bestir down`" : "Ctrl-C";
    return `Bestir is up. Started ${started.join(", ")}. ${stop} stops it; agents keep running.${link}`;
  });
  if (started.length === 0 && dashboard !== null && !flags.json) tell(`Dashboard: ${dashboard}`);
  if (services.some((one) => one.name !== "pty-host" && isOtherBuild(one))) {
    tell(`The running services are from another build. ${RESTART}`);
  }
  if (listening !== null && !flags.json) {
    tell(`Open to other machines at ${listening.address}. \`bestir host add NAME\` invites one.`);
  }
  if (listening?.warning) tell(listening.warning);
  if (!here.serving) return;
  try {
    await here.serving;
  } finally {
    if (started.includes("pty-host")) await stopIdlePtyHost(home);
    if (started.includes("nats")) await stopServices(home, ["nats"]);
  }
}

/** Without its token where the output is kept: in a log, or an agent's transcript. */
async function linkToShow(home: Home, mayShowToken: boolean): Promise<string | null> {
  const access = await readGatewayAccess(home);
  if (access === null) return null;
  const isKept = Boolean(process.env.BESTIR_SESSION) || !mayShowToken;
  return isKept ? `${gatewayOrigin(access)}/` : dashboardLink(access);
}

/** Gives this host a name other than its machine's. Sessions belong to a name, so it must have none. */
async function nameHost(home: Home, name: string): Promise<void> {
  const { error } = NewHostName.safeParse(name);
  if (error !== undefined) throw new UsageError(firstIssue(error));
  const before = await home.hostName();
  if (before === name) return;
  const work = [
    ...(await listSubfolders(home.sessions)),
    ...(await listSubfolders(home.terminals)),
  ];
  if (work.length > 0 || (await membershipOf(home)) !== null) {
    throw new Refusal(
      `This home is host ${before}, and its work or its token goes by that name. Leave --name out, or use a new BESTIR_HOME.`,
    );
  }
  if ((await runningServices(home)).length > 0) {
    throw new Refusal(`The stack is running as host ${before}. Run \`bestir down\` first.`);
  }
  await home.setHostName(name);
}

async function serveHere(names: readonly string[], mode: Mode | null): Promise<void> {
  return (await import("@bestir/stack/serve")).serve(names, mode);
}

const SERVER_CHECK_INTERVAL_MS = 1_000;

/** Runs one part of the stack in the foreground, for a service manager that runs the others too. */
export async function serve(part: "bus" | "services"): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  readSettings(env);
  const members = await membersOf(home);
  if (part === "services") {
    const names = BUS_SERVICES.filter((name) => members.includes(name));
    return serveHere(names, (await hasUnits(home)) ? "unit" : null);
  }
  if (members.includes("nats") && readSetting(env, "natsUrl") === null) return serveBus(home, env);
  tell("This home's bus runs elsewhere, so there is none to serve.");
}

/** Stands for the embedded server: it fails when that dies, and stops it when it is stopped. */
async function serveBus(home: Home, env: NodeJS.ProcessEnv): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop.abort());
  const isDown = async (): Promise<boolean> => (await missingServices(home, env)).includes("nats");
  const unregister = await withLock(home, "stack", async () => {
    if (await isDown()) await startEmbeddedServer(home, env, tell);
    // `bestir down` stops this first, so that the manager sees no failure.
    return registerSelf(home, ["bus-unit"]);
  });
  try {
    while (!stop.signal.aborted) {
      if (await isDown()) throw new Refusal(`nats-server has stopped. See ${home.logs}.`);
      await pause(SERVER_CHECK_INTERVAL_MS, stop.signal);
    }
    await stopServices(home, ["nats"]);
  } finally {
    await unregister();
  }
}

export async function service(action: "install" | "uninstall", flags: OutputFlags): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  const change = await (action === "install" ? installUnits : uninstallUnits)(home, env);
  if (action === "install") await startStack({ home, env, progress: tell });
  print(flags, change, ({ manager, files, environmentFile }) => {
    if (action === "install") {
      return `Bestir is up under ${manager}, and comes back after a reboot. Its services read their variables from ${environmentFile}.`;
    }
    return files.length === 0
      ? `Bestir has no ${manager} units.`
      : `Stopped Bestir and removed its ${manager} units. \`bestir up --detach\` runs it without them.`;
  });
  if (change.warning !== null) tell(change.warning);
}
