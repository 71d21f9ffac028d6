// The gateway serves the dashboard and the HTTP API, and sends alerts. Start at `app.ts`, which puts
// `guards.ts` before the routes of `api/`. `alerts/` decides what to send, and sends it.
import { stayConnected } from "@bestir/bus";
import { Client } from "@bestir/client";
import { withoutNestingMarkers } from "@bestir/machine";
import type { Service } from "@bestir/runtime";
import { readSettings } from "@bestir/settings";
import { startAlerts } from "./alerts/alerter.ts";
import { createApp } from "./app.ts";
import { listen } from "./listener.ts";

export const gateway: Service = {
  name: "gateway",
  description: "Serves the dashboard and the HTTP API, and sends alerts.",
  async serve(context) {
    const settings = readSettings(context.env);
    // Whoever holds the token is a person, even if an agent started this process.
    const env = withoutNestingMarkers(context.env);
    const client = new Client({ env, passesEnvironment: false });
    const parts = { ...context, env, client, settings };
    // It listens through an outage of the bus, so that it can report the outage.
    const listener = await listen(context, settings, (token) => createApp({ ...parts, token }));
    try {
      const stopAlerts = await startAlerts(parts);
      await stayConnected(context, async () => {}).finally(stopAlerts);
    } finally {
      await listener.close();
      await client.close();
    }
  },
};
