import getPort from "get-port";
import { expect } from "vitest";
import { Fleet } from "./fleet.ts";

/** A stack that is open to other machines, as host `centre`. */
export async function openCentre(env) {
  const centre = new Fleet(env);
  await centre.home.setHostName("centre");
  const opened = await centre.json(["up", "--detach", "--listen", `127.0.0.1:${await getPort()}`]);
  return Object.assign(centre, { listening: opened.listening });
}

/** Invites a machine, by default one with a home of its own on this one, and has it join. */
export async function joinHost(centre, name, flags = [], machine = new Fleet()) {
  const { token } = await centre.json(["host", "add", name, ...flags]);
  expect(await machine.json(["join"], { input: token })).toMatchObject({ host: name });
  return Object.assign(machine, { name, token });
}

/** A line of a script that starts a child on a host. */
export function dispatchTo(host, name, command) {
  return `$ bestir run --host ${host.name} --cwd ${host.cwd} --agent exec --name ${name} --key ${name} '${command}'`;
}

/** The ids of the wakes in a scripted session's own transcript, as often as each stands there. */
export function wakesHeard(host, session) {
  return host
    .turnsOf(session)
    .flatMap((turn) => [...turn.matchAll(/^\[bestir wake ([a-z0-9-]+)\]/gm)].map(([, id]) => id));
}
