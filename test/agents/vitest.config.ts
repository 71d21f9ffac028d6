import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/agents/*.test.ts"],
    exclude: configDefaults.exclude,
    // These only catch a hang. An agent can take ten seconds to start on an idle machine.
    testTimeout: 400_000,
    expect: { poll: { timeout: 120_000, interval: 100 } },
  },
});
