// Giving a host its token and revoking that: host add and host remove.
import { BusAccess, busAddress, keyIdOf, newKeyPair, serverUserFor } from "@bestir/bus";
import type { HostTerms } from "@bestir/client";
import { listOf } from "@bestir/core";
import { Home, joinTokenOf, readJson } from "@bestir/machine";
import { FORMAT_VERSION, type Invitation, Refusal } from "@bestir/protocol";
import { admitToEmbeddedServer, endpointIn, endpointText, seenFromOutside } from "@bestir/stack";
import { type OutputFlags, print, tell } from "../output/print.ts";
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
