import { createHash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { Failure } from "./failure.ts";
import type { Token } from "./token.ts";

/** A browser cannot give a WebSocket a header, so the token goes as a subprotocol. */
const TOKEN_PROTOCOL_PREFIX = "token.";

/** The page runs its own scripts only, talks to its own origin only, and is never framed. */
export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    // xterm.js writes style elements of its own. With no outside source, a style can leak nothing.
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", "data:"],
    fontSrc: ["'self'"],
    manifestSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: "DENY",
  strictTransportSecurity: false,
});

/**
 * Refuses another site's page. A site can point its own name at this machine, so of names only
 * `localhost` and those of `origins` are served. The port is free, as a tunnel may change it.
 */
export function ownOriginOnly(address: string, origins: readonly string[]): MiddlewareHandler {
  const names = origins.map((origin) => new URL(origin).hostname);
  const isOurs = (name: string): boolean =>
    isLoopback(name) || names.includes(name) || (!isLoopback(address) && isAddress(name));
  const remedy = "To reach the gateway by another name, add its URL to gateway_origins.";
  return (c, next) => {
    const host = URL.parse(`http://${c.req.header("host") ?? ""}`);
    if (host === null || !isOurs(host.hostname)) {
      throw new Failure("forbidden", `That Host is not served here. ${remedy}`);
    }
    const origin = c.req.header("origin");
    if (origin === undefined || origin === host.origin || origins.includes(origin)) return next();
    throw new Failure("forbidden", `Requests from another origin are refused. ${remedy}`);
  };
}

function isLoopback(name: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(name) || (isAddress(name) && /^127\./.test(name));
}

function isAddress(name: string): boolean {
  return isIP(name.replace(/^\[(.*)\]$/, "$1")) !== 0;
}

export function tokenRequired(token: Token): MiddlewareHandler {
  return (c, next) => {
    if (isSameSecret(tokenIn(c) ?? "", token.value)) return next();
    c.header("WWW-Authenticate", "Bearer");
    throw new Failure(
      "unauthorized",
      "The token is missing or wrong. `bestir dashboard` prints a link that holds it.",
    );
  };
}

function tokenIn({ req }: Context): string | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];
  const protocols = req.header("sec-websocket-protocol")?.split(/\s*,\s*/);
  const protocol = protocols?.find((name) => name.startsWith(TOKEN_PROTOCOL_PREFIX));
  return bearer ?? protocol?.slice(TOKEN_PROTOCOL_PREFIX.length);
}

/** Compares in constant time, so that timing gives no part of a secret away. */
export function isSameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

export function boundedBody(maxSize: number): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError() {
      throw new Failure("too-large", `The body is over the limit of ${maxSize / 1024} KiB.`);
    },
  });
}
