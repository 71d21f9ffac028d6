import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/chaos/*.test.ts"],
    exclude: configDefaults.exclude,
    // This only catches a hang.
    testTimeout: 400_000,
    // A run that has lost a wake only waits, so another can have the processor meanwhile.
    maxConcurrency: 2,
  },
});
