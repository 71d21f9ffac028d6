import { condition, defineSignal, proxyActivities, setHandler } from "@temporalio/workflow";

const { hear } = proxyActivities({ startToCloseTimeout: "1 minute" });

/** Waits for signals, and hands each to an activity. */
export async function supervisor() {
  const news = [];
  setHandler(defineSignal("wake"), (id) => void news.push(id));
  for (;;) {
    await condition(() => news.length > 0);
    await hear(news.shift());
  }
}
