import { isOtherBuild, runningServices, stopIdlePtyHost, stopServices } from "@bestir/client";
import {
  dashboardLink,
  gatewayOrigin,
  Home,
  listSubfolders,
  membershipOf,
  readGatewayAccess,
} from "@bestir/machine";
import { firstIssue, messageOf, NewHostName, Refusal } from "@bestir/protocol";
import { withFlags } from "@bestir/settings";
import type { Daemon, Mode } from "@bestir/stack";
import {
  type BusFlags,
  listeningAskedFor,
  listeningOf,
  type StartOptions,
  startStack,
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
  const serve = async (names: readonly string[], mode: Mode): Promise<void> =>
    (await import("@bestir/stack/serve")).serve(names, mode);
  if (flags.serve !== undefined) return serve(flags.serve, "detached");

  const home = Home.of(process.env);
  const here: { serving: Promise<void> | null; failure: Refusal | null } = {
    serving: null,
    failure: null,
  };
  const inForeground = async (names: readonly string[]): Promise<Daemon> => {
    here.serving = serve(names, "foreground");
    here.serving.then(
      () => Object.assign(here, { failure: new Refusal("Stopped before the stack was ready.") }),
      (error: unknown) => Object.assign(here, { failure: new Refusal(messageOf(error)) }),
    );
    return { pid: process.pid, failure: async () => here.failure };
  };
  const env = withFlags(process.env, { replicas: flags.replicas });
  const listen = await listeningAskedFor(home, env, flags);
  if (flags.name !== undefined) await nameHost(home, flags.name);
  const options: StartOptions = { home, env, listen, progress: tell };
  const started = await startStack(
    flags.detach ? options : { ...options, startServices: inForeground },
  );

  const listening = await listeningOf(home);
  // A script asks for the link with --json, unless the output is that of a stack in the foreground.
  const isRead = process.stdout.isTTY && process.stderr.isTTY;
  const dashboard = await linkToShow(
    home,
    isRead || (Boolean(flags.json) && here.serving === null),
  );
  const services = await runningServices(home);
  print(flags, { started, services, dashboard, listening }, () => {
    if (started.length === 0) return "Bestir is already running.";
    const link = dashboard === null ? "" : `\nDashboard: ${dashboard}`;
    const stop = here.serving === null ? "`bestir down`" : "Ctrl-C";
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
  if (here.serving === null) return;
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
