// The producer watches this host's terminals and publishes what it sees. `watches.ts` keeps a
// `terminal-watch.ts` for each, which joins the `sensors/` and the agent's state to a `feed.ts`.
//
// Where each field comes from: the folder from the shell at each prompt, and from `/proc` between
// prompts; git from `git`, when its files change; the pull request from GitHub, at a change of
// branch and then at each poll; the foreground program from `/proc` or `ps`; the agent from its
// status file, the end of its transcript, and the screen. Only the last 256 KiB of a transcript is
// read. If that lacks the model or the token count, they stay as they were.
import { publishFrame, stayConnected } from "@bestir/bus";
import { GitHub, PullRequestWatch } from "@bestir/git";
import { derivedId } from "@bestir/machine";
import {
  Checkout,
  GitHubHint,
  hostSubject,
  producerOperations,
  SnapshotRequest,
} from "@bestir/protocol";
import { lookUntil, type Service } from "@bestir/runtime";
import { readSettings } from "@bestir/settings";
import { Checkouts } from "./checkouts.ts";
import { FileChanges } from "./file-changes.ts";
import { createForegroundSensor } from "./sensors/foreground.ts";
import { createGitSensor } from "./sensors/git.ts";
import { createPullRequestSensor } from "./sensors/pull-request.ts";
import { earlierPushes } from "./sensors/read-git.ts";
import { Watches } from "./watches.ts";

export const producer: Service = {
  name: "producer",
  description: "Observes this host's terminals and publishes what it sees as frames.",
  serve: (context) =>
    stayConnected(context, async ({ bus, defer, monitor, connectToPtyHost }) => {
      const { host, env } = context;
      const pty = await connectToPtyHost();
      const pulls = new PullRequestWatch(new GitHub(), readSettings(env).pullRequestPollMs);
      const sensors = {
        git: createGitSensor({ env }),
        pullRequest: createPullRequestSensor(pulls, { env, isAwaited: false }),
        foreground: createForegroundSensor(),
        files: new FileChanges(),
      };
      const watches = new Watches({
        context,
        pty,
        sensors,
        publish: (terminal, frame) => publishFrame(bus, host, terminal, frame),
      });
      defer(() => watches.stop());
      monitor("observing", watches.looks);
      monitor("publishing", watches.flushes);
      const shown = new Checkouts(sensors);
      const awaited = new Checkouts({
        git: sensors.git,
        pullRequest: createPullRequestSensor(pulls, { env, isAwaited: true }),
      });
      defer(() => shown.stop());
      defer(() => awaited.stop());
      await pty.call("follow-shells", {});

      bus.listen(hostSubject(host, "snapshot"), (value) => {
        const request = SnapshotRequest.safeParse(value).data;
        if (request !== undefined) watches.sendSnapshot(request.terminal);
      });
      bus.listen(hostSubject(host, "github"), (value) => {
        const hint = GitHubHint.safeParse(value).data;
        if (hint !== undefined) pulls.hint(hint);
      });
      bus.serve(producerOperations, (operation) => hostSubject(host, operation), {
        checkout: ({ cwd, isAwaited, known, holdMs }) =>
          lookUntil(
            async () => Checkout.parse(await (isAwaited ? awaited : shown).read(cwd)),
            (checkout) => bus.isClosed || derivedId(JSON.stringify(checkout)) !== known,
            holdMs,
          ),
        "earlier-pushes": async ({ cwd, branch }) => ({
          commits: await earlierPushes(cwd, branch),
        }),
        settle: ({ terminal }) => watches.settle(terminal).then(() => ({})),
      });
      bus.notify(hostSubject(host, "observing"), { host });
    }),
};
