import { spanOf } from "@bestir/core";
import { runCommand } from "@bestir/machine";
import { CHECK_OUTPUT_LENGTH_MAX, type Finding } from "@bestir/protocol";
import { type CheckSetting, found, pending } from "./finding.ts";

/** `EX_TEMPFAIL`, with which a command says that it is too early to tell. */
const NOT_YET_EXIT_CODE = 75;

/** Runs a shell command, and leaves nothing of it running. `owner` marks its processes. */
export async function commandSucceeds(
  command: string,
  owner: string,
  setting: CheckSetting,
): Promise<Finding> {
  const { end, output } = await runCommand("/bin/sh", ["-c", command], {
    ...setting,
    outputLengthMax: CHECK_OUTPUT_LENGTH_MAX,
    leftovers: "end",
    mark: owner,
  });
  if (end === "timed-out") {
    return found("unknown", `it did not finish within ${spanOf(setting.timeoutMs)}`, output);
  }
  if ("signal" in end) return found("unknown", `it was ended by ${end.signal}`, output);
  if (end.code === NOT_YET_EXIT_CODE) return pending(`exit code ${end.code}, not yet`, output);
  return found(end.code === 0 ? "pass" : "fail", `exit code ${end.code}`, output);
}
