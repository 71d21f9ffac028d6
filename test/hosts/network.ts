import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";

const SUBNET = "10.77.0";
const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const run = ([file, ...args]) => execFileSync(file, args, { env, encoding: "utf8" });
const ip = (words, launcher = []) => run([...launcher, "ip", ...words.split(" ")]);

/** Machines, each in a network namespace of its own, on a switch that the test is plugged into too. */
export class Network {
  #count = 1;

  constructor() {
    if (process.platform !== "linux" || ip("-o address show scope global") !== "") {
      throw new Error(
        "This test rewires the network, so it runs only in the empty Linux network namespace that `npm run test:hosts` makes. That needs root or unprivileged user namespaces.",
      );
    }
    ip("link add switch type bridge");
    onTestFinished(() => ip("link delete switch"));
    ip(`address add ${SUBNET}.1/24 dev switch`);
    // A bridge otherwise borrows the address of a port, and changes it when that one is pulled.
    ip("link set switch address 02:00:00:00:00:01 up");
  }

  async addMachine() {
    const number = ++this.#count;
    const address = `${SUBNET}.${number}`;
    const port = `port${number}`;
    // It holds the namespace, and ends with its standard input if the test is killed.
    const holder = spawn("unshare", ["--net", "sh", "-c", "echo; exec cat"], { env });
    onTestFinished(() => void holder.kill("SIGKILL"));
    await once(holder.stdout, "data");
    const launcher = ["nsenter", `--net=/proc/${holder.pid}/ns/net`];

    ip(`link add ${port} type veth peer name eth0 netns ${holder.pid}`);
    ip(`link set ${port} master switch up`);
    for (const words of [
      `address add ${address}/24 dev eth0`,
      "link set eth0 up",
      "link set lo up",
    ]) {
      ip(words, launcher);
    }
    return {
      address,
      launcher,
      /** Its packets vanish. Nothing tells either side. */
      cutOff: () => ip(`link set ${port} nomaster`),
      plugIn: () => ip(`link set ${port} master switch`),
      /** It can reach all but these. Hands back the way to mend that. */
      separateFrom(others) {
        const routes = (verb) =>
          others.map((one) => ip(`route ${verb} blackhole ${one.address}`, launcher));
        routes("add");
        return () => routes("delete");
      },
    };
  }
}
