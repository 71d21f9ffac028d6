// Puts a throwaway fleet under seeded faults, and counts what is lost or doubled. Start at
// `trial.ts`. `rig.ts` runs the services, `saboteur.ts` breaks them, `workload.ts` keeps them busy,
// and `checker.ts` and `history.ts` judge from the outside, by transcripts and by git.

export { SplitRig, WatchedRig } from "./rig.ts";
export { trial } from "./trial.ts";
