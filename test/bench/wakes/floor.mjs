// The least that any design on JetStream could do for a wake: publish, consume, publish once by
// expected sequence, consume, and compare-and-set. It has three connections in this one process, no
// rules and no agent, and uses the server that Bestir uses, with sync on.
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { IN_FLIGHT, inLanes, perSecond, range, rest } from "./measure.mjs";

const BURST_CHAINS = 1_000;
const PAYLOAD = "x".repeat(300);

export async function openFloor(stack) {
  const [reporter, router, runner] = await Promise.all(range(3).map(() => stack.nats()));
  const { streams, consumers } = await jetstreamManager(reporter);
  const consume = async (connection, name, onChain) => {
    await streams.add({ name, subjects: [`${name}.*`], storage: "file" });
    await consumers.add(name, { durable_name: "floor", ack_policy: "none", mem_storage: true });
    const consumer = await jetstream(connection).consumers.get(name, "floor");
    await consumer.consume({ callback: ({ subject }) => void onChain(subject.split(".")[1]) });
  };

  const [reports, wakes] = [jetstream(reporter), jetstream(router)];
  const receipts = await new Kvm(runner).create("floor", { storage: "file" });
  const underWay = new Map();
  await consume(router, "floor-reports", (id) =>
    wakes.publish(`floor-wakes.${id}`, PAYLOAD, { expect: { lastSubjectSequence: 0 } }),
  );
  await consume(runner, "floor-wakes", async (id) => {
    await receipts.put(id, PAYLOAD, { previousSeq: 0 });
    underWay.get(id)();
    underWay.delete(id);
  });

  let count = 0;
  const chain = () => {
    const id = String(++count);
    const ended = new Promise((resolve) => underWay.set(id, resolve));
    return Promise.all([reports.publish(`floor-reports.${id}`, PAYLOAD), ended]);
  };
  return {
    async latency() {
      await rest();
      const began = performance.now();
      await chain();
      return performance.now() - began;
    },
    burst: () => perSecond(BURST_CHAINS, () => inLanes(range(BURST_CHAINS), IN_FLIGHT, chain)),
  };
}
