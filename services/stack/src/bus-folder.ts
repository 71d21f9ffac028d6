import { readFile } from "node:fs/promises";
import { isIP } from "node:net";
import { join } from "node:path";
import { serverUserFor } from "@bestir/bus";
import { ifPresent, readJson, writeDurably, writeJson } from "@bestir/machine";
import { FORMAT_VERSION, HostName } from "@bestir/protocol";
import * as z from "zod";

/** The certificate is pinned, so dates add nothing, and a host's clock may be far out. */
const VALIDITY = { notBeforeDate: new Date("1970-01-02"), notAfterDate: new Date("2999-01-01") };

/** The server's own two seconds are too few for a busy machine. */
const HANDSHAKE_TIMEOUT_S = 10;

const AllowedHosts = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** The public key of each host that may connect. */
  hosts: z.record(HostName, z.string()),
});

/** What a bus that other machines join is run from: its certificate, and who may connect. */
export class BusFolder {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  get certificatePath(): string {
    return join(this.root, "cert.pem");
  }
  get keyPath(): string {
    return join(this.root, "key.pem");
  }
  get #hostsPath(): string {
    return join(this.root, "hosts.json");
  }

  /** Made for `names` the first time, and kept from then on, because every join token pins it. */
  async certificate(names: readonly string[]): Promise<string> {
    const known = await ifPresent(readFile(this.certificatePath, "utf8"));
    if (known !== null) return known;
    const { generate } = (await import("selfsigned")).default;
    const altNames = [...new Set([...names, "localhost", "127.0.0.1"])]
      .map((name) => name.replace(/^\[|\]$/g, ""))
      .map((name) =>
        isIP(name) ? { type: 7 as const, ip: name } : { type: 2 as const, value: name },
      );
    const made = await generate([{ name: "commonName", value: "bestir" }], {
      ...VALIDITY,
      keyType: "ec",
      algorithm: "sha256",
      extensions: [
        { name: "basicConstraints", cA: false },
        // The servers of a cluster are each other's clients.
        { name: "extKeyUsage", serverAuth: true, clientAuth: true },
        { name: "subjectAltName", altNames },
      ],
    });
    const certificate = `${made.cert.trim()}\n`;
    await writeDurably(this.keyPath, `${made.private.trim()}\n`);
    await writeDurably(this.certificatePath, certificate);
    return certificate;
  }

  async hosts(): Promise<Record<string, string>> {
    return (await readJson(this.#hostsPath, AllowedHosts))?.hosts ?? {};
  }

  async setHosts(hosts: Record<string, string>): Promise<void> {
    const earlier = await readJson(this.#hostsPath, AllowedHosts);
    await writeJson(this.#hostsPath, { ...earlier, v: FORMAT_VERSION, hosts });
  }

  /** The server's list of users: the centre, which may do anything, and each host. */
  async authorization(...centre: object[]): Promise<string> {
    const hosts = Object.entries(await this.hosts()).map(([host, key]) => serverUserFor(host, key));
    const users = [...centre, ...hosts].map((user) => `    ${JSON.stringify(user)}\n`);
    return `# A host that was cut off soon stops being sent requests that it cannot answer.
ping_interval: "10s"
authorization {
  timeout: ${HANDSHAKE_TIMEOUT_S}
  users: [
${users.join("")}  ]
}`;
  }
}

/** A `tls` block for the certificate of a folder that the server finds at `root`. */
export function tlsBlock(root: string, { mutual }: { mutual: boolean }): string {
  const { certificatePath, keyPath } = new BusFolder(root);
  const files = { cert_file: certificatePath, key_file: keyPath };
  const trust = mutual && { ca_file: certificatePath };
  return `tls ${JSON.stringify({ ...files, ...trust, timeout: HANDSHAKE_TIMEOUT_S })}`;
}

/** Left to itself, a server stops for good at three quarters of what was free when it started. */
export const JETSTREAM_SETTINGS = "sync_interval: always, max_file_store: 1TB";

/** A server refuses to reload unless the folder is in its configuration, and not only in a flag. */
export function jetstreamBlock(storeFolder: string): string {
  return `jetstream { ${JETSTREAM_SETTINGS}, store_dir: ${JSON.stringify(storeFolder)} }`;
}
