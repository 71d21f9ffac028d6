import { randomInt } from "node:crypto";
import { appendFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SplitRig, trial, WatchedRig } from "@bestir/chaos";
import { spanOf } from "@bestir/core";
import { Home } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { hasGit } from "../demo/plot.ts";
import { EXIT, interruptionOf } from "../exit.ts";
import { type OutputFlags, print, styled, tell } from "../output/print.ts";

const DURATION_DEFAULT_MS = 20_000;
const SEED_MAX = 1_000_000;

export interface ChaosFlags extends OutputFlags {
  readonly seed?: number;
  readonly duration?: number;
  readonly selfRestart?: boolean;
}

/** Runs a fleet of its own in a temp folder under faults. The folder is kept if anything is found. */
export async function chaos(flags: ChaosFlags): Promise<void> {
  const { seed = randomInt(SEED_MAX), duration: durationMs = DURATION_DEFAULT_MS } = flags;
  const interrupt = interruptionOf(process.stdout, process.stderr);
  const home = new Home(await mkdtemp(join(tmpdir(), "bestir-chaos-")));
  const rig = new (flags.selfRestart ? WatchedRig : SplitRig)(home, process.env, tell);
  const note = (line: string): void => {
    appendFileSync(join(home.logs, "faults.log"), `${Date.now()} ${line}\n`);
    if (!flags.json) tell(`${process.uptime().toFixed(1).padStart(7)} s  ${line}`);
  };
  let isEvidence = false;
  try {
    if (!flags.json) {
      tell(
        `Seed ${seed}: faults for ${spanOf(durationMs)}, on a throwaway fleet. Yours is not touched.`,
      );
    }
    const gitPath = (await hasGit(process.env)) ? (process.env.PATH ?? "/usr/bin:/bin") : null;
    if (gitPath === null)
      tell("No plan is run, since git does not work here. Install it to try landing too.");
    await rig.open();
    const verdict = await trial(home, rig, { seed, durationMs, gitPath, interrupt, note });
    // Wakes that were on their way would count as lost.
    if (interrupt.aborted) throw new Refusal("The run was interrupted, and has been cleaned up.");

    const { findings, ...counts } = verdict;
    const { wakes, faults, lost, duplicated, doubleRevivals } = counts;
    const { landed, reworked, landedTwice, doneNotLanded, failingCommits } = counts;
    isEvidence = findings.length > 0;
    const evidence = isEvidence ? home.root : null;
    for (const finding of findings) tell(finding);
    if (isEvidence)
      tell(
        `The logs, the transcripts, the repositories and the bus's stores are kept in ${evidence}.`,
      );
    print(flags, { ...counts, seed, evidence }, () =>
      styled(
        "bold",
        `${wakes} wakes under ${faults} faults: ${lost} lost, ${duplicated} duplicated, ${doubleRevivals} double revivals.\n${landed} tasks landed, ${reworked} after rework: ${landedTwice} landed twice, ${doneNotLanded} done but not landed, ${failingCommits} failing commits.`,
      ),
    );
    if (isEvidence) process.exitCode = EXIT.refused;
  } finally {
    await rig.close();
    if (!isEvidence) await rm(home.root, { recursive: true, force: true });
  }
}
