import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import { METRICS, type Sample } from "./meters.ts";

/** The default of 10 would wake an idle process a hundred times a second. */
const EVENT_LOOP_SAMPLE_MS = 200;

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess, eventLoopMonitoringPrecision: EVENT_LOOP_SAMPLE_MS });

/** Each service's samples, and Node's own for the process, in Prometheus's text format. */
export async function exposition(
  services: ReadonlyMap<string, readonly Sample[]>,
): Promise<{ type: string; body: string }> {
  const registry = new Registry();
  for (const [service, samples] of services) {
    for (const [key, labels, value] of samples) {
      const name = `bestir_${key}`;
      const { help, labels: own } = METRICS[key];
      const declared = { name, help, labelNames: ["service", ...own], registers: [registry] };
      const metric =
        registry.getSingleMetric(name) ??
        (key.endsWith("_total") ? new Counter(declared) : new Gauge(declared));
      (metric as Counter | Gauge).inc({ service, ...labels }, value);
    }
  }
  const body = await Registry.merge([registry, ofProcess]).metrics();
  return { type: registry.contentType, body };
}
