// A host's token, from first to last: host add, join and host remove.

import { createInterface } from "node:readline/promises";
import {
  Bus,
  BusAccess,
  busAddress,
  joinedAddress,
  keyIdOf,
  newKeyPair,
  serverUserFor,
} from "@bestir/bus";
import {
  BUS_SERVICES,
  type HostTerms,
  runningServices,
  setKeptUp,
  stopServices,
} from "@bestir/client";
import { listOf } from "@bestir/core";
import {
  Home,
  invitationIn,
  isPresent,
  joinTokenOf,
  machineIdOf,
  membershipOf,
  membershipPath,
  readJson,
  writeJson,
} from "@bestir/machine";
import { FORMAT_VERSION, type Invitation, Refusal, Unavailable } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import {
  admitToEmbeddedServer,
  endpointIn,
  endpointText,
  seenFromOutside,
  startStack,
} from "@bestir/stack";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { readText } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export async function add(
  name: string,
  terms: HostTerms,
  flags: OutputFlags & { address?: string[] },
): Promise<void> {
  const home = Home.of(process.env);
  const { embedded, ...way } = await wayIn(home, flags.address);
  const { publicKey, seed } = newKeyPair();
  const key = keyIdOf(publicKey);
  const host = await withClient((client) => client.hosts.add(name, key, terms));
  if (embedded) await admitToEmbeddedServer(home, name, publicKey);

  const token = joinTokenOf({ v: FORMAT_VERSION, host: name, ...way, key, seed });
  const serverUser = embedded ? null : serverUserFor(name, publicKey);
  if (!flags.json) {
    if (serverUser !== null) {
      tell(
        `Add this to the users of each server, and reload them:\n${JSON.stringify(serverUser)}\n`,
      );
    }
    tell(
      `On the new machine, run \`bestir join\` and paste this token. It is a secret, and is shown once. The machine must reach ${listOf(way.servers)}.`,
    );
  }
  print(flags, { ...host, token, servers: way.servers, serverUser }, () => token);
}

type WayIn = Pick<Invitation, "servers" | "certificate" | "pinned"> & { embedded: boolean };

/** How another machine reaches the bus that this one uses. */
async function wayIn(home: Home, addresses: readonly string[] = []): Promise<WayIn> {
  const { embedded, server, tls, certificates } = await busAddress(home, process.env);
  if (!tls) {
    throw new Refusal(
      embedded
        ? "The bus is closed to other machines. Open it with `bestir up --detach --listen ADDRESS`."
        : "Hosts join only over TLS. Give the server a certificate, and begin BESTIR_NATS_URL with tls://.",
    );
  }
  const access = embedded ? await readJson(home.busAccess, BusAccess) : null;
  const own = access?.listen
    ? [endpointText(seenFromOutside({ ...access, ...access.listen }))]
    : null;
  const given = addresses.map((text) => endpointText(endpointIn(text, "--address")));
  const servers = given.length > 0 ? given : (own ?? server.split(","));
  return { embedded, servers, certificate: certificates?.ca ?? null, pinned: embedded };
}

export async function remove(
  name: string,
  flags: OutputFlags & { force?: boolean },
): Promise<void> {
  const home = Home.of(process.env);
  const removed = await withClient((client) => client.hosts.remove(name, flags));
  const { embedded } = await busAddress(home, process.env);
  if (embedded && removed.confined) await admitToEmbeddedServer(home, name, null);
  print(flags, removed, ({ confined, aborted }) => {
    const sentences = [`Removed host ${name}${confined ? ", and revoked its token" : ""}.`];
    if (aborted.length > 0) {
      sentences.push(
        `Aborted ${listOf(aborted)}; \`bestir down --all\` on that machine ends the processes.`,
      );
    }
    if (confined && !embedded) sentences.push("Take its key out of the servers' users as well.");
    return sentences.join(" ");
  });
}

interface JoinFlags extends OutputFlags {
  readonly file?: string;
  readonly start: boolean;
}

export async function join(argument: string | undefined, flags: JoinFlags): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  const invitation = invitationIn(await tokenText(argument, flags.file));
  const { host, servers } = invitation;
  const earlier = await membershipOf(home);
  await refuseUsedHome(home, earlier, host);
  await home.create();
  if (flags.start) await takeName(home, invitation);

  await home.setHostName(host);
  await writeJson(membershipPath(home), invitation);
  // What runs under an earlier token of this host makes way.
  if (flags.start && earlier?.key !== invitation.key) {
    await setKeptUp(home, false);
    await stopServices(home, BUS_SERVICES);
  }
  if (flags.start) await startStack({ home, env, progress: tell });
  print(flags, { host, servers, services: await runningServices(home) }, () =>
    flags.start
      ? `This machine is host ${host}. \`bestir run --host ${host}\` at the centre gives it work.`
      : `This machine is host ${host} from its next \`bestir up\`.`,
  );
}

/** Pasting keeps the token out of the shell's history and the list of processes. */
async function tokenText(argument: string | undefined, file: string | undefined): Promise<string> {
  const piped = file === undefined && !process.stdin.isTTY ? "-" : undefined;
  const given = await readText("token", argument ?? piped, file);
  if (given === "") throw new UsageError("Give the token that `bestir host add` printed.");
  if (given !== undefined) return given;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return lines.question("Token: ").finally(() => lines.close());
}

/** A home's terminals, spool and sessions belong to one fleet and one name. */
async function refuseUsedHome(home: Home, earlier: Invitation | null, host: string): Promise<void> {
  if (readSetting(process.env, "natsUrl") !== null) {
    throw new Refusal("BESTIR_NATS_URL is set, and the token names its own bus. Unset it.");
  }
  const used = earlier === null && (await isPresent(home.provisioned));
  if (!used && (earlier === null || earlier.host === host)) return;
  const is = earlier === null ? "holds a fleet of its own" : `is host ${earlier.host}`;
  throw new Refusal(
    `${home.root} ${is}. Set BESTIR_HOME to a new folder, or run \`bestir down --all\` and move this one away.`,
  );
}

/** Before anything is kept, so that a wrong token or a name that is taken leaves no trace. */
async function takeName(home: Home, invitation: Invitation): Promise<void> {
  try {
    const bus = await Bus.connect(joinedAddress(invitation), "bestir");
    await bus.stores.enrol(invitation.host, await machineIdOf(home)).finally(() => bus.close());
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    throw new Refusal(
      `Cannot join: ${error.message}. Check that the centre is up, and that this machine can reach that address.`,
    );
  }
}
