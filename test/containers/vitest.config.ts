import { defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

/** The integration tests that need no agent CLI, and leave the server's own process alone. */
const INTEGRATION = ["sessions", "wake-paths", "inbox", "retention"];

const project = (test) => ({ ...tests, test: { ...tests.test, exclude: [], ...test } });

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      project({
        name: "compose",
        include: ["test/containers/*.test.ts"],
        // The first start builds the image.
        testTimeout: 600_000,
        hookTimeout: 900_000,
        expect: { poll: { timeout: 120_000, interval: 250 } },
      }),
      project({
        name: "on a NATS container",
        include: INTEGRATION.map((name) => `test/${name}.test.ts`),
        setupFiles: ["test/containers/nats-container.ts"],
      }),
    ],
  },
});
