import { configDefaults, defineConfig } from "vitest/config";
import tests from "../vitest.config.ts";

/** The tests beside the source. They need no server and no build. */
export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["{libs,services}/*/src/**/*.test.ts"],
    // These wait for real shells, signals, downloads and `gh`, so they run only in `npm test`.
    exclude: [
      ...configDefaults.exclude,
      "libs/machine/src/{processes,shell}/**",
      "services/stack/src/nats-binary/**",
      "libs/git/src/github/**",
      "services/producer/src/sensors/pull-request.test.ts",
      "services/runner/src/checks/github.test.ts",
      // So do these two, which take as long as all the rest.
      "libs/git/src/worktrees/clean.test.ts",
      "libs/core/src/simulation/simulation.test.ts",
    ],
    // Loading the libraries anew for each file would take longer than the tests do.
    isolate: false,
  },
});
