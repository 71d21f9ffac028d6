import { afterAll, beforeAll, beforeEach, describe, expect, onTestFailed, test } from "vitest";
import { Stack } from "./stack.ts";

/** A supervisor on host-1 that waits, and its child on host-2, which reports once it is let go. */
async function family(stack, name) {
  // It stays in its turn until it has a child, since with nothing to wait for it would be blocked.
  const script = `$ until [ -e ${name}.has-child ]; do sleep 0.1; done\nwait 2`;
  const parent = ["--host", "host-1", "--name", name, "--agent", "scripted", script];
  const { id } = await stack.bestir("run", ...parent);
  const work = `until [ -e ${name}.go ]; do sleep 0.1; done; bestir report done "from $(hostname)"; echo ran >> ${name}.runs`;
  const child = ["--host", "host-2", "--name", `${name}-child`, "--parent", id, "--agent", "exec"];
  await stack.bestir("run", ...child, work);
  await stack.until(`${name}-child`, { status: "working", host: "host-2" });
  await stack.sh("host-1", `touch ${name}.has-child`);
  await stack.until(name, { status: "waiting", host: "host-1", pid: expect.any(Number) });
  return {
    async letGo() {
      await stack.sh("host-2", `touch ${name}.go; until [ -e ${name}.runs ]; do sleep 0.1; done`);
    },
    async expectOneWake(via) {
      await expect
        .poll(() => stack.bestir("wakes", id))
        .toMatchObject([{ kind: "done", state: "answered", via }]);
      const record = await stack.sh("host-1", `cat ~/.bestir/sessions/${id}/*.jsonl`);
      const turns = record.split("\n").filter((line) => line.includes('"type":"input"'));
      expect(turns.filter((turn) => turn.includes("from host-2"))).toHaveLength(1);
      expect(await stack.sh("host-2", `cat ${name}.runs`)).toBe("ran\n");
    },
  };
}

function stackOf(...files) {
  const stack = new Stack(...files);
  beforeEach(() => onTestFailed(async () => console.log(await stack.logs())));
  afterAll(() => stack.down());
  return stack;
}

describe("one server", () => {
  const stack = stackOf("docker-compose.yml");
  beforeAll(() => stack.up("--build"));

  test("each container is healthy, is not root, and holds only its own key", async () => {
    const services = ["nats", "fold", "wake-router", "gateway", "host-1", "host-2"];
    const found = JSON.parse(
      await stack.docker("inspect", ...services.map((s) => stack.container(s))),
    );
    expect(found.map(({ State }) => State.Health.Status)).toEqual(services.map(() => "healthy"));
    const published = found.flatMap(({ HostConfig }) =>
      Object.values(HostConfig.PortBindings ?? {}),
    );
    expect(published).toEqual([[{ HostIp: "127.0.0.1", HostPort: String(stack.port) }]]);

    const look = "id -u; cd /run/secrets; ls */*";
    expect(await stack.sh("host-1", look)).toBe("1000\nhost/token\n");
    expect(await stack.sh("gateway", look)).toBe("1000\ncentre/centre.nk\ncentre/cert.pem\n");
    expect(await stack.sh("nats", look)).toBe(
      "1000\nnats/cert.pem\nnats/key.pem\nnats/server-1.conf\n",
    );
    expect((await fetch(`http://127.0.0.1:${stack.port}/api/sessions`)).status).toBe(401);
    expect(await (await fetch(`http://127.0.0.1:${stack.port}/`)).text()).toContain(
      "<title>Bestir",
    );
  });

  test("a report made while its host is cut off wakes the parent once, on its return", async () => {
    const { letGo, expectOneWake } = await family(stack, "cut");
    const link = [`${stack.project}_hosts`, stack.container("host-2")];
    await stack.docker("network", "disconnect", ...link);
    await stack.until("cut-child", { status: "unknown" });
    await letGo();
    expect(await stack.bestir("wakes", "cut")).toEqual([]);
    await stack.docker("network", "connect", ...link);
    await expectOneWake("warm");
  });

  test("a host's services can die without its terminals", async () => {
    const { letGo, expectOneWake } = await family(stack, "restart");
    const { pid } = await stack.get("/sessions/restart");
    const { services } = JSON.parse(await stack.sh("host-1", "bestir status --json"));
    await stack.sh("host-1", `kill -9 ${services.find(({ name }) => name === "runner").pid}`);
    await letGo();
    await expectOneWake("warm");
    expect(await stack.get("/sessions/restart")).toMatchObject({ pid });
  });

  test("with the parent's host, the router and the bus killed, the parent is resumed once", async () => {
    const { letGo, expectOneWake } = await family(stack, "kill");
    await stack.docker("kill", ...["host-1", "wake-router", "nats"].map((s) => stack.container(s)));
    await letGo();
    // After 30 s with no bus the others count as unhealthy, and `up --wait` fails until they are back.
    await expect.poll(() => stack.up()).toContain("#token=");
    await expectOneWake("cold");
  });

  test("after the bus's volume is lost, a backup brings the fleet back", async () => {
    const before = (await stack.bestir("ls")).map(({ id }) => id);
    const { file } = await stack.bestir("backup", "/home/node");
    const backup = Buffer.from(await stack.sh("gateway", `base64 ${file} && rm ${file}`), "base64");
    await stack.compose("down");
    await stack.docker("volume", "rm", `${stack.project}_nats-data`);
    const restore = "cat > ~/copy && bestir restore ~/copy && rm ~/copy";
    await stack.compose("run", "--rm", "-T", "gateway", "sh", "-c", restore, backup);
    await stack.up();
    expect((await stack.bestir("ls")).map(({ id }) => id)).toEqual(before);
    await stack.bestir("send", "kill", "report done again");
    await stack.until("kill", { outcome: { text: "again" } });
  });
});

describe("three servers", () => {
  const stack = stackOf("docker-compose.yml", "docker-compose.cluster.yml");
  beforeAll(() => stack.up());

  test("the fleet goes on without the server that led its log", async () => {
    const { letGo, expectOneWake } = await family(stack, "leader");
    const jsz = await stack.sh("nats", "wget -q -O - 'http://127.0.0.1:8222/jsz?streams=true'");
    const { cluster } = JSON.parse(jsz).account_details[0].stream_detail.find(
      ({ name }) => name === "ITEMS",
    );
    const leader = { "bestir-1": "nats", "bestir-2": "nats-2", "bestir-3": "nats-3" }[
      cluster.leader
    ];
    await stack.docker("kill", stack.container(leader));
    await letGo();
    await expectOneWake("warm");
  });
});
