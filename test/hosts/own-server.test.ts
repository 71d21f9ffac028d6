import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Bus, joinedAddress, presenceOf } from "@bestir/bus";
import { invitationIn } from "@bestir/machine";
import getPort from "get-port";
import { nkeys } from "nats";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { Server } from "./server.ts";

const refusal = (text) => ({ code: 1, stderr: expect.stringMatching(text) });

async function initBus(fleet, address, hosts) {
  const words = ["bus", "init", join(fleet.folder, "bus"), "--server", address, "--host", hosts];
  return JSON.parse((await fleet.bestir([...words, "--json"])).stdout);
}

async function serverWith(fleet, port, settings) {
  const config = join(fleet.folder, "server.conf");
  const store = `jetstream { store_dir: "${fleet.folder}/store" }`;
  fs.writeFileSync(config, `listen: "127.0.0.1:${port}"\n${store}\n${settings}\n`);
  await new Server(config).start();
}

async function works(fleet, ...flags) {
  await fleet.until(await fleet.run("exec", "job", "true", ...flags), { status: "done" });
}

test("bus init gives a server, a centre and hosts all they need, and running it again drops a host", async () => {
  const centre = new Fleet();
  const address = `127.0.0.1:${await getPort()}`;
  const { configs, env, tokens } = await initBus(centre, address, "a,b");
  const server = await new Server(configs[0]).start();
  Object.assign(centre.env, env);
  expect(await centre.bestir(["up", "-d", "--replicas", "3"])).toMatchObject(
    refusal(/stands alone/),
  );
  await centre.up();
  const [a, b] = [new Fleet(), new Fleet()];
  await a.json(["join", "--file", tokens.a]);
  await b.json(["join", "--no-start", "--file", tokens.b]);
  expect(await b.client.list()).toEqual([]);

  expect(await initBus(centre, address, "a")).toMatchObject({ dropped: ["b"] });
  await server.reload();
  // On a busy machine, a dial can time out before it is refused.
  await expect.poll(() => b.bestir(["ls"])).toMatchObject(refusal(/refused the credential/));
  await works(centre, "--host", "a", "--cwd", a.cwd);

  // Two machines with the fleet's own credential and one host name.
  const namesake = new Fleet(env);
  expect(await namesake.bestir(["up", "-d"])).toMatchObject(refusal(/Another machine is host/));

  // Under a name of its own it is a second centre, and carries on without the first.
  await namesake.json(["up", "-d", "--name", "second"]);
  await centre.json(["down", "--all"]);
  await works(namesake, "--host", "a", "--cwd", a.cwd);
  expect(await a.bestir(["up", "-d", "--name", "z"])).toMatchObject(refusal(/This home is host a/));
});

test("a centre does not serve under the name of a token, also if that is made later", async () => {
  const centre = new Fleet();
  const address = `127.0.0.1:${await getPort()}`;
  const { configs, env } = await initBus(centre, address, "a");
  const server = await new Server(configs[0]).start();
  Object.assign(centre.env, env);
  const taken = /A join token was made for host/;
  expect(await centre.bestir(["up", "-d", "--name", "a"])).toMatchObject(refusal(taken));
  await centre.json(["up", "-d", "--name", "middle"]);

  const { tokens } = await initBus(centre, address, "a,middle");
  await server.reload();
  await expect.poll(() => centre.logs()).toMatch(taken);
  const twin = await Bus.connect(
    joinedAddress(invitationIn(fs.readFileSync(tokens.middle, "utf8"))),
    "test",
  );
  await expect.poll(() => presenceOf(twin, "middle")).toBeNull();
  await twin.close();

  await initBus(centre, address, "a");
  await server.reload();
  await expect
    .poll(() => centre.client.hosts.list())
    .toMatchObject([{ name: "middle", state: "up" }]);
});

test("a server that asks for a token and a client certificate gets them from the settings file", async () => {
  const fleet = new Fleet();
  const port = await getPort();
  await initBus(fleet, `127.0.0.1:${port}`, "a");
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(fleet.folder, "bus", name));
  const tls = `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }`;
  await serverWith(fleet, port, `${tls}\nauthorization { token: "open-sesame" }`);

  const settings = { nats_url: `127.0.0.1:${port}`, nats_ca: cert, nats_cert: cert, nats_key: key };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = "${value}"\n`);
  await fleet.home.create();
  fs.writeFileSync(fleet.home.settings, lines.join(""));
  expect(await fleet.bestir(["up", "-d"])).toMatchObject(refusal(/refused the credential/));
  const misnamed = await fleet.bestir(["up", "-d"], { env: { BESTIR_NATS_CREDS: cert } });
  expect(misnamed).toMatchObject(refusal(/BESTIR_NATS_CREDS names .* holds something else/));
  fleet.env.BESTIR_NATS_TOKEN = "open-sesame";
  await works(fleet);
  expect(fleet.logs()).not.toContain("open-sesame");
  expect(fs.existsSync(fleet.home.nats)).toBe(false);
});

test("a command that gives up on a silent server exits, and one that has another uses that", async () => {
  const fleet = new Fleet();
  const silent = createServer().listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => void silent.close());
  const env = { BESTIR_NATS_URL: `127.0.0.1:${silent.address().port}` };
  expect(await fleet.bestir(["ls"], { env })).toMatchObject(refusal(/no bus answers/));

  const port = await getPort();
  await serverWith(fleet, port, "");
  fleet.env.BESTIR_NATS_URL = `${env.BESTIR_NATS_URL},127.0.0.1:${port}`;
  await works(fleet);
});

/** What `nsc` would issue. */
function issue(issuer, subject, nats) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const claims = {
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { ...nats, version: 2 },
  };
  const signed = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
}

test("a server in operator mode takes a credentials file, as saved on Windows too", async () => {
  const fleet = new Fleet();
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const unlimited = (names) => Object.fromEntries(names.split(" ").map((name) => [name, -1]));
  const limits = unlimited("subs data payload conn mem_storage disk_storage streams consumer");
  const accounts = {
    [system.getPublicKey()]: issue(operator, system, { type: "account" }),
    [account.getPublicKey()]: issue(operator, account, { type: "account", limits }),
  };
  const port = await getPort();
  await serverWith(
    fleet,
    port,
    `operator: ${issue(operator, operator, { type: "operator" })}
system_account: ${system.getPublicKey()}
resolver: MEMORY
resolver_preload: ${JSON.stringify(accounts)}`,
  );

  const block = (name, text) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------`;
  const jwt = issue(account, user, { type: "user", ...unlimited("subs data payload") });
  const seed = Buffer.from(user.getSeed()).toString();
  const creds = join(fleet.folder, "user.creds");
  fs.writeFileSync(
    creds,
    `\ufeff${block("NATS USER JWT", jwt)}\r\n\r\n${block("USER NKEY SEED", seed)}`,
  );
  Object.assign(fleet.env, { BESTIR_NATS_URL: `127.0.0.1:${port}`, BESTIR_NATS_CREDS: creds });
  await works(fleet);
});
