// The runner does all that a host does for its sessions. This file wires it to the bus and to
// pty-host. Start at `sessions/driver.ts`, which launches, delivers to and ends each session.
// `checks/` runs their checks, `landing/` lands their work, `terminals/` keeps plain terminals, and
// `requests/` answers the wake-router. All of them share `parts.ts`, and act under `claims.ts`
// with the variables from `environment.ts`.

import { stat } from "node:fs/promises";
import { Control, Replica, stayConnected, TerminalStore } from "@bestir/bus";
import {
  hasEnded,
  isReviewCheck,
  latestItem,
  PERSON,
  resolveSession,
  type Session,
  worktreeOf,
} from "@bestir/core";
import { GitHub, PullRequestWatch, worktreeNews } from "@bestir/git";
import { ifPresent, removeCaller } from "@bestir/machine";
import {
  GitHubHint,
  HALT_KEY,
  hintConcernsCheck,
  hostSubject,
  isAboutChild,
  Refusal,
  runnerOperations,
} from "@bestir/protocol";
import {
  lookUntil,
  Reconciler,
  type Service,
  type ServiceContext,
  SleepLog,
} from "@bestir/runtime";
import { readSettings } from "@bestir/settings";
import { Checker } from "./checks/checker.ts";
import { MergeChecks } from "./checks/github.ts";
import { Claims } from "./claims.ts";
import { installCommand } from "./environment.ts";
import { Lander } from "./landing/lander.ts";
import { removeLeftovers, UNCLAIMED_AFTER_MS } from "./leftovers.ts";
import type { RunnerParts } from "./parts.ts";
import { diffPage } from "./requests/diff.ts";
import { newIssues } from "./requests/issues.ts";
import { logPage } from "./requests/log.ts";
import { checkTerms, defaultsFor, preflight, untrustedFolder } from "./requests/preflight.ts";
import { usagePages } from "./requests/usage.ts";
import { serveViewing } from "./requests/viewing.ts";
import { Driver, Slots } from "./sessions/driver.ts";
import { Observer } from "./sessions/observer.ts";
import { PlanPlaces } from "./sessions/plan-places.ts";
import { startSpoolDrain } from "./sessions/reports.ts";
import { Worktrees } from "./sessions/worktrees.ts";
import { PlainTerminals } from "./terminals/plain-terminals.ts";

export const runner: Service = {
  name: "runner",
  description:
    "Claims this host's sessions, launches their agents, and delivers to them warm or cold.",
  serve,
};

async function serve(context: ServiceContext): Promise<void> {
  const { home, host, env, log } = context;
  const settings = readSettings(env);
  await installCommand(home);
  const clock = await SleepLog.start(context);

  await stayConnected(context, async ({ bus, defer, monitor, connectToPtyHost }) => {
    const pty = await connectToPtyHost();
    const replica = await Replica.open(bus, log, { neighbours: context.neighbours });
    const control = await Control.open(bus);
    const claims = new Claims(bus, pty, settings.leaseMs);
    const terminalStore = new TerminalStore(bus);
    const parts: RunnerParts = {
      context,
      settings,
      clock,
      bus,
      pty,
      replica,
      terminalStore,
      claims,
    };
    const spool = await startSpoolDrain(parts);
    defer(() => spool.stop());

    const observer = new Observer(parts);
    const slots = new Slots(settings.workingMax);
    const worktrees = new Worktrees(parts, (id) => reconciler.touch(id));
    defer(() => worktrees.stop());
    const gitHub = new GitHub();
    const pulls = new PullRequestWatch(gitHub, settings.pullRequestPollMs);
    const merges = new MergeChecks(pulls, settings.pullRequestPollMs);
    defer(() => merges.stop());
    const lander = new Lander(parts, pulls);
    defer(() => lander.stop());
    const places = new PlanPlaces((id) => reconciler.touch(id));
    const driver = new Driver({ ...parts, control, spool, observer, worktrees, slots, places });

    const reconciler: Reconciler = new Reconciler((id) => driver.drive(id), log);
    defer(() => reconciler.stop());
    monitor("sessions", reconciler);
    const checker = new Checker({ ...parts, worktrees, gitHub, merges });
    const checks = new Reconciler((id) => checker.reconcile(id), log);
    defer(() => checks.stop().then(() => checker.stop()));
    monitor("checks", checks);
    const hurry = (session: Session | null, concerns: (check: string) => boolean): void => {
      if (session?.host === host && checker.hurry(session, concerns)) checks.touch(session.id);
    };
    bus.listen(hostSubject(host, "github"), (value) => {
      const hint = GitHubHint.safeParse(value).data;
      if (hint === undefined) return;
      pulls.hint(hint);
      for (const session of replica.ledger.sessions.values()) {
        hurry(session, (check) => hintConcernsCheck(hint, check));
      }
    });
    const touch = (session: Session): void => {
      // Whether a parent is at work or waiting, and so holds a slot, depends on its children.
      const freed = hasEnded(session) ? session.dependents : [];
      for (const changed of [session, session.parent, ...freed]) {
        if (changed?.host === host) for (const id of slots.note(changed)) reconciler.touch(id);
      }
      if (hasEnded(session)) hurry(session.parent, isAboutChild);
      for (const { id, host: its } of freed) if (its === host) reconciler.touch(id);
      if (session.spec.reviews && hasEnded(session)) hurry(session.parent, isReviewCheck);
      if (latestItem(session).reviews.size > 0)
        hurry(session, (check) => check === `review:${PERSON}`);
      if (session.host !== host) return;
      lander.note(session);
      worktrees.note(session);
      reconciler.touch(session.id);
      checks.touch(session.id);
    };
    replica.watch(touch);
    control.onChange((key) => {
      if (key === HALT_KEY) replica.ledger.sessions.forEach(touch);
    });
    pty.listen((event) => {
      const session = event.event === "changed" ? event.terminal.session : null;
      if (session !== null) reconciler.touch(session.id);
    });

    const leftovers = new Reconciler(
      () => removeLeftovers(parts).then(() => UNCLAIMED_AFTER_MS),
      log,
    );
    defer(() => leftovers.stop());
    leftovers.touch("leftovers");
    replica.watchRetirements(() => leftovers.touch("leftovers"));

    defer(serveViewing(parts));
    const plain = new PlainTerminals(parts);
    defer(() => plain.stop());

    const own = async (id: string): Promise<Session> => {
      await replica.catchUp();
      return replica.recalling(() => resolveSession(replica.ledger, id, null));
    };
    bus.serve(runnerOperations, (operation) => hostSubject(host, operation), {
      usage: (request) => usagePages(parts, request),
      log: async ({ session, ...query }) => logPage(parts, await own(session), query),
      diff: async ({ session, ...query }) => diffPage(context, await own(session), query),
      presence: () => ({ client: pty.id, capacity: settings.workingMax }),
      "terminal-order": ({ terminal, action, caller }) => plain.act(terminal, action, caller),
      preflight: (request) => preflight(request, context),
      untrusted: (request) => untrustedFolder(request, context),
      terms: (request) => checkTerms(request, parts),
      repository: ({ cwd }) => defaultsFor(home, cwd, env),
      issues: (request) => newIssues(request, context, gitHub),
      "remove-environment": async ({ environment }) => {
        await removeCaller(home, environment);
        return {};
      },
      "in-line": ({ session }) => ({ inLine: slots.isInLine({ id: session }) }),
      async tidying({ sessions }) {
        await replica.catchUp();
        const housed = new Set([...pty.terminals.values()].map(({ session }) => session?.id));
        return { sessions: sessions.filter((id) => housed.has(id) || worktrees.isSpent(id)) };
      },
      "worktree-news": ({ session }) => {
        const known = replica.ledger.sessions.get(session);
        const worktree = known && worktreeOf(known);
        if (worktree === undefined) throw new Refusal(`Session ${session} has no worktree here.`);
        return worktreeNews(env, worktree);
      },
      exists: async ({ path, holdMs }) => ({
        exists: (await lookUntil(() => ifPresent(stat(path)), Boolean, holdMs)) !== null,
      }),
      viewers: ({ terminal }) => ({ viewers: pty.terminals.get(terminal)?.viewers ?? 0 }),
    });
  });
}
