import { stayConnected } from "@bestir/bus";
import { Client } from "@bestir/client";
import { readSettings, type Service, withoutNestingMarkers } from "@bestir/host";
import { createApp } from "./app.ts";
import { listen } from "./listener.ts";

export const gateway: Service = {
  name: "gateway",
  description: "Serves the dashboard and the HTTP API.",
  async serve(context) {
    const settings = readSettings(context.env);
    // Whoever holds the token is a person, even if an agent started this process.
    const env = withoutNestingMarkers(context.env);
    const client = new Client({ env });
    // It listens through an outage of the bus, so that it can tell of one.
    const listener = await listen(context, settings, (token) =>
      createApp({ ...context, env, client, settings, token }),
    );
    try {
      await stayConnected(context, async () => {});
    } finally {
      await listener.close();
      await client.close();
    }
  },
};
