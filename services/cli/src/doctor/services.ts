import { NEED_PTY_HOST, type StackStatus } from "@bestir/client";
import { outageText } from "@bestir/core";
import { type Finding, found, ok, RESTART } from "./finding.ts";

const HOST_SERVICES = ["pty-host", ...NEED_PTY_HOST];

/** A central service that runs by itself on an outside bus, as in the compose stack, is on no host. */
function missedHere({ services, missing }: StackStatus): readonly string[] {
  const here = services.filter(({ pid }) => pid !== null);
  const isCentreOnly =
    here.length > 0 && here.every(({ name }) => name !== "nats" && !HOST_SERVICES.includes(name));
  return isCentreOnly ? missing.filter((name) => !HOST_SERVICES.includes(name)) : missing;
}

function buildOf({ version, commit }: { version: string; commit: string | null }): string {
  return commit === null ? version : `${version} (${commit})`;
}

/** What is running, from which build, and whether each consumer advances. */
export function serviceFindings(status: StackStatus): Finding[] {
  const { services, mismatched, stuck } = status;
  const missing = missedHere(status);
  const up = "Run `bestir up --detach`.";
  const mend = `See ${status.home}/logs and mend the cause. \`bestir up --detach\` then resumes restarts.`;
  const findings = status.outages
    .filter(({ gaveUp, endedAt }) => gaveUp !== null && endedAt === null)
    .map((outage) => found("fail", "restarts", `${outage.part} ${outageText(outage)}`, mend));
  if (services.length === 0)
    return [...findings, found("fail", "services", "Bestir is not running.", up)];

  if (missing.length > 0) {
    findings.push(found("fail", "services", `Not running: ${missing.join(", ")}.`, up));
  }
  if (mismatched.length > 0) {
    const detail = `From another build than this ${buildOf(status)}: ${mismatched.join(", ")}.`;
    const ptyHost =
      "pty-host stays while it has terminals. Once they have ended, `bestir down` lets it go; `bestir down --all` ends them with it.";
    const fixes = new Set(mismatched.map((name) => (name === "pty-host" ? ptyHost : RESTART)));
    findings.push(found("warn", "services", detail, [...fixes].join(" ")));
  }
  if (findings.length === 0) findings.push(ok("services", `All run ${buildOf(status)}.`));

  if (status.otherNamespace) {
    const detail = "They run in another PID namespace, and may be out of reach from this one.";
    findings.push(found("warn", "services", detail, "Run this outside the sandbox or container."));
  }

  const restart = `See ${status.home}/logs. ${RESTART}`;
  for (const name of stuck.filter((name) => !(name in status.progress))) {
    const fix =
      name === "pty-host"
        ? "If it stays so, run `bestir down --all`, which ends every terminal, then `bestir up --detach`."
        : restart;
    findings.push(found("fail", name, "Alive but not answering.", fix));
  }
  for (const [name, { state, probes }] of Object.entries(status.progress)) {
    const told = probes.filter((probe) => probe.state === state);
    const detail = told.map((probe) => `${probe.name}: ${probe.detail}`).join("; ") || "no answer";
    if (state === "advancing") {
      findings.push(ok(name, `Advancing: ${told.map((probe) => probe.name).join(", ")}.`));
    } else if (stuck.includes("pty-host") && NEED_PTY_HOST.includes(name)) {
      findings.push(found("unknown", name, "Waiting for pty-host.", "See to pty-host first."));
    } else if (state === "stuck") findings.push(found("fail", name, `Stuck. ${detail}.`, restart));
    else findings.push(found("unknown", name, `Progress unknown. ${detail}.`, restart));
  }
  return findings;
}

export function messageFindings({ setAside }: StackStatus): Finding[] {
  if (!setAside?.length) return [];
  const detail = `${setAside.length} stored message(s) could not be used.`;
  const fix = "`bestir status` names them. Upgrade Bestir if they come from a newer one.";
  return [found("warn", "messages", detail, fix)];
}
