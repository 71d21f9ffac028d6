import { Client } from "@bestir/client";
import { onTestFinished } from "vitest";

export const TEAM_SIZE = 50;
const DISPATCHES_AT_ONCE = 7;

/** Adds the teams numbered from `from` up to `to`. They are pull sessions, which have no process. */
export async function addTeams(fleet, from, to) {
  const run = (name, parent) =>
    fleet.client.run({ agent: "pull", name, parent, prompt: `Work as ${name}`, cwd: fleet.cwd });
  for (let team = from; team < to; team++) {
    const { id } = await run(`team-${team}`);
    const members = Array(TEAM_SIZE - 1).keys();
    const dispatchOn = async () => {
      for (const member of members) await run(`team-${team}-member-${member}`, id);
    };
    await Promise.all(Array.from({ length: DISPATCHES_AT_ONCE }, dispatchOn));
  }
}

/** Starts a pull session that has taken its task, and gives a client that speaks for it. */
export async function addPulled(fleet, name, options = {}) {
  const { id } = await fleet.client.run({
    agent: "pull",
    name,
    prompt: `Work as ${name}`,
    cwd: fleet.cwd,
    ...options,
  });
  const self = new Client({ env: { ...fleet.env, BESTIR_SESSION: id } });
  onTestFinished(() => self.close());
  const take = async () => {
    const { delivery, text } = await self.next(null, 45_000);
    await self.acknowledge(null, delivery);
    return text;
  };
  await take();
  return Object.assign(self, { id, take });
}
