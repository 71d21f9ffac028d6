import type { Bus } from "@bestir/bus";
import { currentLaunch, nameOf, type Session } from "@bestir/core";
import { Refusal } from "@bestir/protocol";
import { askHost } from "../hosts.ts";

/** Refuses to end a process that a person is looking at, or may be. `remedy` is a sentence. */
export async function refuseIfAttached(bus: Bus, session: Session, remedy: string): Promise<void> {
  const terminal = currentLaunch(session)?.terminal;
  if (terminal === undefined) return;
  const { viewers } = await askHost(bus, session.host, "viewers", { terminal }).catch(() => {
    throw new Refusal(
      `Host ${session.host} is silent, so a person may be attached to ${nameOf(session)}. ${remedy}`,
    );
  });
  if (viewers > 0) throw new Refusal(`A person is attached to ${nameOf(session)}. ${remedy}`);
}
