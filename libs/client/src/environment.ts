import { CallerEnvironments, inheritedFrom } from "@bestir/machine";
import { AddedVariables, firstIssue, Refusal } from "@bestir/protocol";
import type { Connection } from "./connection.ts";
import { requireUpgradedServices } from "./stack/members.ts";

export interface EnvironmentOptions {
  /** Variables to add to the caller's own. Only for work on the caller's host. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

interface Destination extends EnvironmentOptions {
  readonly host: string;
  /** With labels, the host is yet to be chosen. */
  readonly labels?: readonly string[] | undefined;
}

/**
 * Starts the stack if need be, leaves the caller's environment under `id` for this host's runner,
 * and makes the request. Work for another host gets nothing, and then `ask` is given no id.
 */
export async function askWithEnvironment<Reply>(
  connection: Connection,
  id: string,
  { env: added = {}, host, labels }: Destination,
  ask: (environment: string | undefined) => Promise<Reply>,
): Promise<Reply> {
  const { home, env, passesEnvironment } = connection;
  const { error } = AddedVariables.safeParse(added);
  if (error !== undefined) throw new Refusal(firstIssue(error));
  const isHere = host === (await home.hostName());
  const adds = Object.keys(added).length > 0;
  if (adds && (!isHere || labels !== undefined)) {
    throw new Refusal(
      "--env is only for work on this host, since variables never go over the bus. For another host, set them in a profile there.",
    );
  }
  if (adds) await requireUpgradedServices(home);
  await connection.start?.();
  if (!isHere || !(passesEnvironment || adds)) return ask(undefined);

  const environments = new CallerEnvironments(home);
  const inherited = passesEnvironment
    ? await inheritedFrom(home, await connection.caller(), env)
    : {};
  await environments.save(id, { inherited, added });
  return ask(id).catch(async (failure: unknown) => {
    // After any other failure the request may yet take effect. If it does not, the runner tidies up.
    if (failure instanceof Refusal) await environments.remove(id);
    throw failure;
  });
}
