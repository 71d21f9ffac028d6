import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  authorisesSoundly,
  Bus,
  busAddress,
  type StoreFacts,
  serverPlace,
  storeFacts,
  survivesPowerLoss,
} from "@bestir/bus";
import type { Home } from "@bestir/machine";
import { messageOf, Refusal, Unavailable } from "@bestir/protocol";
import { attempt, type Finding, found, ok, RESTART } from "./finding.ts";

const FULLNESS_WARN = 0.8;
const LOOPBACK = /^(127\.[\d.]+|::1|localhost)$/;

export async function serverFindings(home: Home, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  let bus: Bus;
  try {
    bus = await Bus.connect(await busAddress(home, env), "bestir");
  } catch (error) {
    if (!(error instanceof Unavailable || error instanceof Refusal)) throw error;
    const fix = "Run `bestir up --detach`, which says what is in the way.";
    const level = error instanceof Refusal ? "fail" : "unknown";
    return [
      found(level, "server", `Not reached: ${messageOf(error).replace(/\.?$/, ".")}`, fix),
      ...["durability", "stores"].map((check) => found("unknown", check, "Needs the server.", fix)),
    ];
  }
  try {
    const { listensOn, clustered } = serverPlace(bus);
    const server = { version: bus.serverVersion, embedded: bus.address.embedded, listensOn };
    // How the stores are kept is for the centre to see.
    if (bus.address.joined) return [versionFinding(server)];
    const config = () => readFile(join(home.nats, "server.conf"), "utf8");
    return [
      versionFinding(server),
      ...(await attempt("durability", async () =>
        durabilityFindings(server, server.embedded ? await config() : null),
      )),
      ...(await attempt("stores", async () => storeFindings(await storeFacts(bus), clustered))),
    ];
  } finally {
    await bus.close();
  }
}

interface Server {
  readonly version: string;
  readonly embedded: boolean;
  readonly listensOn: string;
}

function upgrade({ embedded }: Server, version: string): string {
  const how = embedded ? ` Name it in NATS_SERVER_BIN. ${RESTART}` : "";
  return `Get nats-server ${version} or later.${how}`;
}

export function versionFinding(server: Server): Finding {
  const is = `nats-server ${server.version} listens on ${server.listensOn || "an unknown address"}`;
  if (authorisesSoundly(server.version)) return ok("server", `${is}.`);
  const bypasses = "has known authorisation bypasses";
  return LOOPBACK.test(server.listensOn)
    ? ok("server", `${is}. This version ${bypasses}, so keep it on loopback.`)
    : found(
        "warn",
        "server",
        `${is}, beyond loopback, and ${bypasses}.`,
        upgrade(server, "2.12.7"),
      );
}

/** `config` is what the embedded server was started with. An outside one tells a client nothing. */
export function durabilityFindings(server: Server, config: string | null): Finding[] {
  const check = "durability";
  const sync =
    config === null
      ? found(
          "unknown",
          check,
          "A client cannot see whether an outside server syncs each write.",
          "See that its configuration has `jetstream { sync_interval: always }`.",
        )
      : /^[^#\n]*\bsync_interval\W+always\b/m.test(config)
        ? ok(check, "Each write is synced before it is acknowledged.")
        : found("fail", check, "The server's configuration does not sync each write.", RESTART);
  if (survivesPowerLoss(server.version)) return [sync];
  const detail = `A power loss can cost nats-server ${server.version} acknowledged writes. A crash or kill cannot.`;
  return [sync, found("warn", check, detail, upgrade(server, "2.15"))];
}

export function storeFindings(stores: readonly StoreFacts[], clustered: boolean): Finding[] {
  const findings = stores.flatMap(({ name, hazards, fullness }) => {
    const problems = hazards.map((hazard) => {
      const fix =
        hazard === "is missing"
          ? "On a new server, run `bestir up --detach`. Otherwise restore a backup."
          : `Undo that with \`nats stream edit ${name}\`, or restore a backup.`;
      return found("fail", "stores", `${name} ${hazard}.`, fix);
    });
    if (fullness < FULLNESS_WARN) return problems;
    const detail = `${name} is ${Math.floor(fullness * 100)}% full. A full store refuses new work.`;
    const fix = "Run `bestir prune`, or raise the stream's limit.";
    return [...problems, found(fullness < 1 ? "warn" : "fail", "stores", detail, fix)];
  });
  const single = stores.filter(({ replicas }) => clustered && replicas === 1);
  if (single.length > 0) {
    const detail = `On one node of the cluster only: ${single.map(({ name }) => name).join(", ")}.`;
    findings.push(found("warn", "stores", detail, "Run `bestir up --detach --replicas 3`."));
  }
  return findings.length > 0
    ? findings
    : [ok("stores", "All are on disk, with room, and drop nothing.")];
}
