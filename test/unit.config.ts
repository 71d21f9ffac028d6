import { defineConfig } from "vitest/config";
import tests from "../vitest.config.ts";

/** The tests beside the source. They need no server and no build. */
export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["{libs,services}/*/src/**/*.test.ts"],
    // Loading the libraries anew for each file would take longer than the tests do.
    isolate: false,
  },
});
