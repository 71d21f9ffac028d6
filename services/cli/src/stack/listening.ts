import { authorisationWarning, BusAccess } from "@bestir/bus";
import { runningServices } from "@bestir/client";
import { type Home, membershipOf, readJson } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { type Endpoint, endpointIn, spell } from "./endpoint.ts";

export interface BusFlags {
  readonly listen?: string;
  readonly replicas?: number;
}

/** What `--listen` asks for. Refuses either flag where this home's bus is not of its kind. */
export async function listeningAskedFor(
  home: Home,
  env: NodeJS.ProcessEnv,
  { listen, replicas = 1 }: BusFlags,
): Promise<Endpoint | "off" | undefined> {
  const outside = readSetting(env, "natsUrl") !== null;
  if (replicas > 1 && !outside) {
    throw new Refusal(
      "--replicas is for the centre of a cluster. Make one with `bestir bus init`, and name its servers in BESTIR_NATS_URL.",
    );
  }
  if (listen === undefined) return undefined;
  if (outside || (await membershipOf(home)) !== null) {
    throw new Refusal(
      "--listen opens Bestir's own server, and this home uses another. Leave it out.",
    );
  }
  return listen === "off" ? listen : endpointIn(listen, "--listen");
}

/** Where the embedded server is open to other machines, and what is wrong with that. Null if it is not. */
export async function listeningOf(
  home: Home,
): Promise<{ address: string; warning: string | null } | null> {
  const server = (await runningServices(home)).find(({ name }) => name === "nats");
  const access = await readJson(home.busAccess, BusAccess);
  if (server === undefined || !access?.listen) return null;
  const address = spell({ host: access.listen.host, port: access.port });
  return { address, warning: authorisationWarning(server.version) };
}
