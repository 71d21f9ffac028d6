import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/hosts/*.test.ts"],
    exclude: configDefaults.exclude,
    // These only catch a hang. Each election takes seconds, however fast the machine.
    testTimeout: 600_000,
    expect: { poll: { timeout: 150_000, interval: 200 } },
  },
});
