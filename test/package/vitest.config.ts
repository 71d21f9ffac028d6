import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/package/*.test.ts"],
    exclude: configDefaults.exclude,
    // This only catches a hang. An install from git builds the whole package.
    testTimeout: 900_000,
  },
});
