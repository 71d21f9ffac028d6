import { defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/bench/*.bench.ts"],
    testTimeout: 600_000,
    disableConsoleIntercept: true,
  },
});
