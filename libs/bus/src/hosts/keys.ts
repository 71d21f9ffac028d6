import { derivedId } from "@bestir/machine";
import { hostSubject, joinedRequestSubject, pingSubject, replyPrefix } from "@bestir/protocol";
import { nkeys } from "@nats-io/transport-node";

/** An NKey. The server is given the public half alone. */
export interface KeyPair {
  readonly publicKey: string;
  readonly seed: string;
}

export function newKeyPair(): KeyPair {
  const pair = nkeys.createUser();
  return { publicKey: pair.getPublicKey(), seed: Buffer.from(pair.getSeed()).toString() };
}

export function publicKeyOf(seed: string): string {
  return nkeys.fromSeed(Buffer.from(seed)).getPublicKey();
}

export function keyIdOf(publicKey: string): string {
  return derivedId("key", publicKey);
}

/**
 * A joined host, as an entry in a server's list of users. It has no JetStream subject, because a
 * server sends acknowledgements and deliveries wherever a client says, unchecked. For the same
 * reason it has no `allow_responses`, and answers on a prefix of its own.
 */
export function serverUserFor(host: string, publicKey: string): object {
  const own = [hostSubject(host, ">"), pingSubject("*", host), `${replyPrefix(host)}.>`];
  const requests = joinedRequestSubject(host, keyIdOf(publicKey), "*");
  return {
    nkey: publicKey,
    permissions: { publish: { allow: [requests, ...own] }, subscribe: { allow: own } },
  };
}

/** Nothing is sent here. Whoever may not listen here may not be that host. */
export function nameSubject(host: string): string {
  return hostSubject(host, "name");
}

/**
 * The centre, as an entry in a server's list of users. It may do anything but go by the name of one
 * of `hosts`, whose key could then reach its runner without passing the wake-router.
 */
export function centreUserFor(publicKey: string, hosts: readonly string[]): object {
  const permissions = { subscribe: { deny: hosts.map(nameSubject) } };
  return { nkey: publicKey, ...(hosts.length > 0 && { permissions }) };
}
