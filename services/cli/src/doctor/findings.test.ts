import { expect, test } from "vitest";
import { spaceFinding } from "./machine.ts";
import { durabilityFindings, storeFindings, versionFinding } from "./server.ts";
import { serviceFindings } from "./services.ts";

const levels = (findings) => findings.map(({ level }) => level);

test.each([
  ["2.10.27", "127.0.0.1", "ok"],
  ["2.10.27", "0.0.0.0", "warn"],
  ["2.10.27", "", "warn"],
  ["2.11.16", "0.0.0.0", "ok"],
  ["2.12.6", "10.0.0.1", "warn"],
  ["2.12.7", "10.0.0.1", "ok"],
])("server %s on %j is %s", (version, listensOn, level) => {
  expect(versionFinding({ version, listensOn, embedded: true }).level).toBe(level);
});

test("durability is known only from a configuration, and needs 2.15 against power loss", () => {
  const on = (version, config) => levels(durabilityFindings({ version }, config));
  expect(on("2.15.1", "jetstream { sync_interval: always }")).toEqual(["ok"]);
  expect(on("2.14.5", "jetstream { sync_interval: always }")).toEqual(["ok", "warn"]);
  expect(on("2.15.1", "# sync_interval: always")).toEqual(["fail"]);
  expect(on("2.15.1", null)).toEqual(["unknown"]);
});

test("a store is flagged when nearly full, or on one node of a cluster", () => {
  const store = { name: "ITEMS", hazards: [], replicas: 1 };
  expect(levels(storeFindings([{ ...store, fullness: 0.5 }], false))).toEqual(["ok"]);
  expect(levels(storeFindings([{ ...store, fullness: 0.9 }], false))).toEqual(["warn"]);
  expect(levels(storeFindings([{ ...store, fullness: 1 }], true))).toEqual(["fail", "warn"]);
});

test("a disk is short of bytes or of inodes", () => {
  const disk = (mebibytes, files = 0) =>
    spaceFinding("/", { bavail: mebibytes, bsize: 1024 * 1024, files, ffree: 0 });
  expect(levels([disk(2048), disk(500), disk(50), disk(2048, 9)])).toEqual([
    "ok",
    "warn",
    "fail",
    "fail",
  ]);
});

test.each([
  ["a centre in containers", "gateway", "nats fold wake-router", null],
  ["such a centre with no fold", "gateway", "nats wake-router", "fold"],
  ["such a centre with no bus", "gateway", "", "nats, fold, wake-router"],
  [
    "a host that has lost its runner",
    "pty-host producer gateway",
    "nats fold wake-router",
    "runner",
  ],
  ["a host that is down", "", "nats fold wake-router gateway", "pty-host, producer, runner"],
  ["a stack with its own bus", "nats fold wake-router gateway", "", "pty-host, producer, runner"],
])("%s is told to start only what it is meant to run", (_, here, outside, wanted) => {
  const running = (names, pid) => (names.match(/\S+/g) ?? []).map((name) => ({ name, pid }));
  const services = [...running(here, 7), ...running(outside, null)];
  const stack = ["nats", "pty-host", "producer", "fold", "wake-router", "runner", "gateway"];
  const missing = stack.filter((member) => !services.some(({ name }) => name === member));
  const sound = { mismatched: [], stuck: [], outages: [], progress: {} };
  const advised = serviceFindings({ ...sound, services, missing }).filter(({ fix }) => fix);
  expect(advised.map(({ detail }) => detail)).toEqual(wanted ? [`Not running: ${wanted}.`] : []);
});
