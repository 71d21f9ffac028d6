import { ADAPTERS, chooseAgent, environmentFor } from "@bestir/agents";
import type { HostedCli } from "@bestir/catalog";
import { failureOf, type Home, runProgram, withoutNestingMarkers } from "@bestir/machine";
import { messageOf, Refusal } from "@bestir/protocol";
import { profileNames, settingsFileOf } from "@bestir/settings";
import which from "which";
import { attempt, type Finding, found, ok } from "./finding.ts";

/** A first run can wait on a busy disk or a malware scan. */
const VERSION_WAIT_MAX_MS = 30_000;

/** Each agent and profile, as a session that was started from this shell would find it. */
export async function agentFindings(home: Home, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const kinds = ADAPTERS.flatMap(({ kind, cli }) => (cli === undefined ? [] : [kind]));
  const names = [...new Set([...kinds, ...profileNames(settingsFileOf(env))])];
  const absent: string[] = [];

  async function check(name: string): Promise<Finding[]> {
    const choice = chooseAgent(home, name);
    const { kind, cli } = choice.adapter;
    const own = await environmentFor(home, choice, withoutNestingMarkers(env));
    if (cli === undefined) return [ok(name, `A profile of ${kind}.`)];
    const path = await which(cli.program, { path: own.PATH ?? "", nothrow: true });
    if (path === null) {
      if (choice.profile !== null) throw new Refusal(`There is no ${cli.program} on its PATH.`);
      absent.push(name);
      return [];
    }
    const options = { env: own, timeoutMs: VERSION_WAIT_MAX_MS };
    const result = await runProgram(path, ["--version"], options);
    if (result.kind === "exited" && result.code === 0)
      return [
        versionFinding(name, cli, result.stdout),
        ...(await sandboxFindings(name, cli, path, own)),
      ];
    throw new Error(`${path} failed to give its version (${failureOf(result)})`);
  }

  const checks = names.map((name) =>
    attempt(name, () =>
      check(name).catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        return [found("fail", name, messageOf(error), `Correct its profile in ${home.settings}.`)];
      }),
    ),
  );
  const findings = (await Promise.all(checks)).flat();
  if (absent.length === 0) return findings;
  const detail = `Not on the PATH: ${kinds.filter((kind) => absent.includes(kind)).join(", ")}.`;
  const fix = "Install one, and run Bestir from a shell that has it on the PATH.";
  const none = absent.length === kinds.length;
  return [...findings, none ? found("warn", "agents", detail, fix) : ok("agents", detail)];
}

/** In a container, the agent starts well enough, and then every command that it runs fails. */
async function sandboxFindings(
  name: string,
  { sandboxArgs }: HostedCli,
  path: string,
  env: NodeJS.ProcessEnv,
): Promise<Finding[]> {
  if (sandboxArgs === undefined) return [];
  const result = await runProgram(path, [...sandboxArgs], { env, timeoutMs: VERSION_WAIT_MAX_MS });
  const refusal =
    result.kind === "exited" && result.code !== 0 && /^bwrap: [^,\n]*/m.exec(result.stderr);
  if (!refusal) return [];
  const fix =
    "In Docker, start the container with `--security-opt seccomp=unconfined`, or turn the agent's own sandbox off.";
  return [found("warn", `${name} sandbox`, `It cannot run any command here (${refusal[0]}).`, fix)];
}

function versionFinding(name: string, { program, tested }: HostedCli, output: string): Finding {
  const version = /\d+\.\d+\.\d+/.exec(output)?.[0];
  const known = `Tested: ${tested.join(", ")}.`;
  if (version === undefined) {
    return found("unknown", name, `${program} printed no version. ${known}`, "Reinstall it.");
  }
  if (tested.includes(version)) return ok(name, `${program} ${version}, a tested version.`);
  const fix = `If its sessions read as unknown or miss wakes, install ${tested.at(-1)}.`;
  return found("warn", name, `${program} ${version} has not been tested. ${known}`, fix);
}
