import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import {
  checksDue,
  excerpt,
  exitFinding,
  oneLine,
  reviewFinding,
  type Session,
} from "@bestir/core";
import { type GitHub, runGit } from "@bestir/git";
import { errorCode, failureOf, runProgram } from "@bestir/machine";
import {
  CHECK_FORMS,
  type Check,
  type Finding,
  messageOf,
  parseCheck,
  Refusal,
} from "@bestir/protocol";
import which from "which";
import { type MergeChecks, runGreen } from "./github.ts";
import {
  type CheckOptions,
  commandSucceeds,
  found,
  gitClean,
  gitPushed,
  outputOf,
  pending,
} from "./programs.ts";

const CHECK_SHOWN_LENGTH_MAX = 80;
/** Findings get more room than a command's output: nearly all that a wake carries. */
const REVIEW_LENGTH_MAX = 7_000;

/** The session whose `done` is being checked and the place of that report in the log, with the ways to GitHub. */
export interface Checked {
  readonly session: Session;
  readonly seq: number;
  readonly gitHub: GitHub;
  readonly merges: MergeChecks;
}

interface Handler<Kind extends Check> {
  look(check: Kind, setting: CheckOptions, checked: Checked): Promise<Finding>;
  /** Why it could never be evaluated here, or null. A probe that is merely slow shows nothing. */
  obstacle?(check: Kind, setting: CheckOptions): Promise<string | null>;
}

const HANDLERS: { [Kind in Check["kind"]]: Handler<Extract<Check, { kind: Kind }>> } = {
  pr: {
    look: ({ ref }, setting, { merges, seq }) => merges.look(ref, seq, setting),
    obstacle: missingGh,
  },
  run: {
    look: ({ ref }, setting, { gitHub }) => runGreen(gitHub, ref, setting),
    obstacle: missingGh,
  },
  file: { look: ({ path }, setting) => fileExists(path, setting) },
  exit: {
    async look({ name, code }, _, { session, seq }) {
      const { output, ...finding } = exitFinding(session, seq, name, code);
      return { ...finding, ...found(finding.result, finding.summary, output) };
    },
  },
  cmd: {
    look: ({ command }, setting, { session }) => commandSucceeds(command, session.id, setting),
    async obstacle({ command }, setting) {
      const result = await runProgram("/bin/sh", ["-n", "-c", command], setting);
      return result.kind === "exited" && result.code !== 0 ? failureOf(result) : null;
    },
  },
  review: {
    async look({ agent }, _, { session }) {
      const claim = checksDue(session);
      const finding = claim ? reviewFinding(session, claim, agent) : pending("it was withdrawn");
      return { ...finding, output: excerpt(finding.output, REVIEW_LENGTH_MAX) };
    },
  },
  git: {
    look: ({ state }, setting) =>
      state === "clean" ? gitClean(setting) : gitPushed("HEAD", setting),
    async obstacle({ state }, setting) {
      const result = await runGit(["remote"], setting);
      const remotes = outputOf(result);
      if (remotes === null) return result.kind === "timed-out" ? null : failureOf(result);
      return remotes === "" && state === "pushed" ? "the repository has no remote" : null;
    },
  },
};

function handlerOf(check: Check): Handler<Check> {
  return HANDLERS[check.kind];
}

/** Looks at one check. It never rejects: whatever goes wrong is `unknown`. */
export async function evaluate(
  text: string,
  setting: CheckOptions,
  checked: Checked,
): Promise<Finding> {
  const check = parseCheck(text);
  if (check === null) return found("unknown", "this version of Bestir has no such check");
  try {
    await stat(setting.cwd);
    return await handlerOf(check).look(check, setting, checked);
  } catch (error) {
    return found("unknown", "it could not be run", messageOf(error));
  }
}

async function fileExists(path: string, { cwd, env }: CheckOptions): Promise<Finding> {
  try {
    const expanded = path.replace(/^~(?=\/|$)/, () => env.HOME ?? "~");
    await stat(resolve(cwd, expanded));
    return found("pass", "it exists");
  } catch (error) {
    if (errorCode(error) !== "ENOENT" && errorCode(error) !== "ENOTDIR") throw error;
    return found("fail", "there is nothing at that path");
  }
}

/** Refuses a check that could never be evaluated here, while its author is still there to be told. */
export async function vet(text: string, setting: CheckOptions): Promise<void> {
  const check = parseCheck(text);
  const obstacle =
    check === null ? "it is none of the forms" : await handlerOf(check).obstacle?.(check, setting);
  if (!obstacle) return;
  const shown = JSON.stringify(oneLine(text, CHECK_SHOWN_LENGTH_MAX));
  throw new Refusal(
    `The check ${shown} cannot be evaluated: ${obstacle}. Mend that, or use one of: ${CHECK_FORMS}.`,
  );
}

async function missingGh(_: Check, { env }: CheckOptions): Promise<string | null> {
  const gh = await which("gh", { path: env.PATH ?? "", nothrow: true });
  return gh === null ? "`gh` is not installed on its host" : null;
}
