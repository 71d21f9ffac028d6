import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/browser/*.test.ts"],
    exclude: configDefaults.exclude,
    // This only catches a hang.
    testTimeout: 300_000,
  },
});
