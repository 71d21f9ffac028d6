import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, runningServices, stopStack } from "@bestir/client";
import { Home, spoolHoldsReportOf, withoutNestingMarkers } from "@bestir/machine";
import { Refusal, type SessionView } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { serverEnvironment, startStack } from "@bestir/stack";
import pWaitFor from "p-wait-for";
import { EXIT, interruptionOf } from "../exit.ts";
import { fleetTree } from "../output/fleet.ts";
import { type OutputFlags, print, styled, tell } from "../output/print.ts";
import {
  backlog,
  FILE,
  gateOf,
  hasGit,
  type Landed,
  landedIn,
  makeRepository,
  releaseScript,
  type Tally,
  tally,
} from "./plot.ts";

const POLL_INTERVAL_MS = 50;
const STEP_WAIT_MAX_MS = 30_000;
/** Time to read a step, for a person who is watching. */
const READING_PAUSE_MS = 1_200;

/** The user's own bus, ports, alerts and repository. */
const OF_THE_USER = /^(BESTIR_(NATS_URL$|GATEWAY_|MONITOR_|ALERT_)|GIT_(?!EXEC_PATH$))/;
/** None of the user's git settings apply, such as signing or hooks. */
const PLAIN_GIT = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Runs a fleet of its own in a temp folder, on the real services and a real server. */
export async function demo(flags: OutputFlags): Promise<void> {
  const interrupt = interruptionOf(process.stdout);
  const home = new Home(await mkdtemp(join(tmpdir(), "bestir-demo-")));
  const inherited = Object.entries(withoutNestingMarkers(serverEnvironment(process.env))).filter(
    ([name]) => !OF_THE_USER.test(name),
  );
  // The demo keeps the bus down until it has shown a report waiting for it.
  const env = {
    ...Object.fromEntries(inherited),
    ...PLAIN_GIT,
    BESTIR_HOME: home.root,
    BESTIR_RESTART: "false",
  };
  const client = new Client({ env });
  try {
    const result = await play(client, env, flags.json ? tell : console.log, interrupt);
    print(flags, result, ({ expected, seen, warm, cold, lost, duplicated }) =>
      styled(
        "bold",
        `\n${seen} wakes seen in the supervisors' transcripts for ${expected} results (${warm} warm, ${cold} cold): ${lost} lost, ${duplicated} duplicated.`,
      ),
    );
    if (result.lost + result.duplicated > 0 || result.landing?.merged === false)
      process.exitCode = EXIT.refused;
  } finally {
    await client.close();
    await stopStack(home, { all: true });
    await rm(home.root, { recursive: true, force: true });
  }
}

async function play(
  client: Client,
  env: NodeJS.ProcessEnv,
  say: (line: string) => void,
  signal: AbortSignal,
): Promise<Tally & { landing: Landed | null }> {
  const { home } = client;
  const step = async (title: string): Promise<void> => {
    if (process.stdout.isTTY) await pause(READING_PAUSE_MS, signal);
    say(styled("bold", `\n${title}`));
  };
  const until = async (what: string, holds: () => Promise<boolean>): Promise<void> => {
    const message = new Refusal(`The demo gave up waiting for ${what}.`);
    const timeout = { milliseconds: STEP_WAIT_MAX_MS, message };
    await pWaitFor(() => signal.aborted || holds(), { interval: POLL_INTERVAL_MS, timeout });
    if (signal.aborted) throw new Refusal("The demo was interrupted, and has been cleaned up.");
  };
  /** The sessions of the steps that are over. */
  const shown = new Set<string>();
  const showWhen = (statuses: Record<string, SessionView["status"]>): Promise<void> =>
    until(JSON.stringify(statuses), async () => {
      const fleet = (await client.list()).filter(({ id }) => !shown.has(id));
      const reached = Object.entries(statuses).every(([name, status]) =>
        fleet.some((session) => session.name === name && session.status === status),
      );
      if (reached) say(fleetTree(fleet));
      return reached;
    });
  const finish = (worker: string): Promise<void> => writeFile(gateOf(home.root, worker), "");
  const heard = (child: string): Promise<void> =>
    until(`the result of ${child}`, async () => {
      const wake = (await client.wakes()).find(({ about }) => about.name === child);
      if (wake?.state !== "answered") return false;
      say(`${wake.sessionName} was woken ${wake.via}: ${child} is ${wake.kind}.`);
      return true;
    });
  const kill = (name: string, pid: number | null | undefined): void => {
    if (!pid) throw new Refusal(`The demo found no process of ${name} to kill.`);
    process.kill(pid, "SIGKILL");
    say(`kill -9 ${pid} (${name})`);
  };

  say("Starting a throwaway fleet of scripted agents. Your own fleet is not touched.");
  await startStack({ home, env, progress: tell });
  await step("1. Two supervisors dispatch their children, and go idle.");
  const prompt = releaseScript(home.root);
  await client.run({ agent: "scripted", name: "release", cwd: home.root, prompt });
  const workers = ["unit-tests", "migration", "docs", "changelog"];
  const working = Object.fromEntries(workers.map((name) => [name, "working"] as const));
  await showWhen({ release: "waiting", backend: "waiting", ...working });

  await step("2. A child finishes. Its supervisor is alive, so the wake goes straight in.");
  await finish("docs");
  await heard("docs");

  await step("3. A supervisor is killed. Its next wake resumes the same conversation.");
  kill("backend", (await client.show("backend")).pid);
  await until("backend to be gone", async () => (await client.show("backend")).pid === null);
  await finish("unit-tests");
  await heard("unit-tests");

  await step("4. The bus is killed. A child reports anyway.");
  const migration = await client.show("migration");
  kill("nats-server", (await runningServices(home)).find(({ name }) => name === "nats")?.pid);
  await finish("migration");
  await until("the report", () => spoolHoldsReportOf(home, migration.id));
  say("The report of migration is safe in the host's spool.");

  await step("5. `bestir up` brings the bus back, and the tree finishes.");
  await startStack({ home, env, progress: tell });
  await heard("migration");
  await heard("backend");
  await finish("changelog");
  await heard("changelog");
  await showWhen({ release: "done" });
  const sessions = await client.list();
  const counts = await tally(home, sessions, await client.wakes());
  for (const { id } of sessions) shown.add(id);

  await step("6. Two tasks of a plan change the same line. Both are to land on main.");
  if (!(await hasGit(env))) {
    say("This step is left out, since git does not work here.");
    return { ...counts, landing: null };
  }
  const cwd = join(home.root, "project");
  const git = await makeRepository(cwd, env);
  await client.plan({ text: backlog(home.root), cwd });
  await showWhen({ "add-name": "working", "add-cheer": "working" });
  await finish("add-name");
  await until("add-name to land", async () => (await client.show("add-name")).landed !== null);
  say("add-name has landed.");
  await finish("add-cheer");
  await until("the conflict", async () => (await client.wakes("add-cheer")).length > 0);
  const marked = await readFile(join((await client.show("add-cheer")).cwd, FILE), "utf8");
  say(`add-cheer conflicts with it, and is woken to this ${FILE}:\n${marked.trimEnd()}`);

  await step("7. Its author keeps both changes. The result is checked, and lands.");
  await finish("mend");
  await showWhen({ greeting: "done" });
  say(await git.text("log", "--format=%h %s", "main"));
  say(`${FILE} on main: ${await git.text("show", `main:${FILE}`)}`);
  return { ...counts, landing: await landedIn(git) };
}
