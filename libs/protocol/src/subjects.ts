import type { Wake } from "./wake.ts";

export function wakeSubject(wake: Wake): string {
  return `wake.${wake.host}.${wake.session}.${wake.source}.${wake.kind}`;
}

export function terminalSubject(host: string, terminal: string): string {
  return `terminal.${host}.${terminal}`;
}

/** Where `callingHost` asks the wake-router to read or write on its behalf. */
export function requestSubject(callingHost: string, operation: string): string {
  return `req.${callingHost}.${operation}`;
}

/** Where a joined host asks. The server lets each key publish only under its own name and id. */
export function joinedRequestSubject(host: string, key: string, operation: string): string {
  return `req.${host}.${key}.${operation}`;
}

/** Replies to a host, and from it, go under this. It can neither read nor forge any other. */
export function replyPrefix(host: string): string {
  return `reply.${host}`;
}

/** Where a host's own services are asked about what only that host can see. */
export function hostSubject(host: string, operation: string): string {
  return `host.${host}.${operation}`;
}

/** Where a service says that it is at work: the one on `host`, or with no host, any. */
export function pingSubject(service: string, host?: string): string {
  return host === undefined ? `ping.${service}` : `ping.${service}.${host}`;
}

/** The key of a session or terminal in the `claims`, `terminals` and `restore` buckets. */
export function bucketKey(host: string, id: string): string {
  return `${host}.${id}`;
}
