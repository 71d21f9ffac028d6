import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { exitFinding, oneLine, type Session } from "@bestir/core";
import { runGit } from "@bestir/git";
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
import { commandSucceeds } from "./command.ts";
import { type CheckSetting, found, outputOf } from "./finding.ts";
import { gitClean, gitPushed } from "./git.ts";
import { isGhTooOldFor, pullRequestMerged, runGreen } from "./github.ts";

const CHECK_SHOWN_LENGTH_MAX = 80;

/** Looks at one check. It never rejects: whatever goes wrong is `unknown`. */
export async function evaluate(
  text: string,
  session: Session,
  setting: CheckSetting,
): Promise<Finding> {
  const check = parseCheck(text);
  if (check === null) return found("unknown", "this version of Bestir has no such check");
  try {
    await stat(setting.cwd);
    return await findingOf(check, session, setting);
  } catch (error) {
    return found("unknown", "it could not be run", messageOf(error));
  }
}

async function findingOf(check: Check, session: Session, setting: CheckSetting): Promise<Finding> {
  switch (check.kind) {
    case "pr":
      return pullRequestMerged(check.ref, setting);
    case "run":
      return runGreen(check.ref, setting);
    case "file":
      return fileExists(check.path, setting);
    case "exit": {
      const { output, ...finding } = exitFinding(session, check.name, check.code);
      return { ...finding, ...found(finding.result, finding.summary, output) };
    }
    case "cmd":
      return commandSucceeds(check.command, `${setting.env.BESTIR_HOME}:${session.id}`, setting);
    case "git":
      return check.state === "clean" ? gitClean(setting) : gitPushed("HEAD", setting);
  }
}

async function fileExists(path: string, { cwd, env }: CheckSetting): Promise<Finding> {
  try {
    await stat(
      resolve(
        cwd,
        path.replace(/^~(?=\/|$)/, () => env.HOME ?? "~"),
      ),
    );
    return found("pass", "it exists");
  } catch (error) {
    if (errorCode(error) !== "ENOENT" && errorCode(error) !== "ENOTDIR") throw error;
    return found("fail", "there is nothing at that path");
  }
}

/** Refuses a check that could never be evaluated here, while its author is still there to be told. */
export async function vet(text: string, setting: CheckSetting): Promise<void> {
  const check = parseCheck(text);
  const obstacle = check === null ? "it is none of the forms" : await obstacleTo(check, setting);
  if (obstacle === null) return;
  const shown = JSON.stringify(oneLine(text, CHECK_SHOWN_LENGTH_MAX));
  throw new Refusal(
    `The check ${shown} cannot be evaluated: ${obstacle}. Mend that, or use one of: ${CHECK_FORMS}.`,
  );
}

async function obstacleTo(check: Check, setting: CheckSetting): Promise<string | null> {
  if (check.kind === "pr" || check.kind === "run") {
    const gh = await which("gh", { path: setting.env.PATH ?? "", nothrow: true });
    if (gh === null) return "`gh` is not installed on its host";
    const tooOld = check.kind === "run" && (await isGhTooOldFor(check.ref, setting));
    return tooOld ? "the `gh` on its host is too old to have `run list --commit`" : null;
  }
  // A probe that is merely slow has shown nothing against the check.
  if (check.kind === "cmd") {
    const result = await runProgram("/bin/sh", ["-n", "-c", check.command], setting);
    return result.kind === "exited" && result.code !== 0 ? failureOf(result) : null;
  }
  if (check.kind !== "git") return null;
  const result = await runGit(["remote"], setting);
  const remotes = outputOf(result);
  if (remotes === null) return result.kind === "timed-out" ? null : failureOf(result);
  return remotes === "" && check.state === "pushed" ? "the repository has no remote" : null;
}
