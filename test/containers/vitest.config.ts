import { defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";
import { FILES } from "./left-out.ts";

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
        expect: { poll: { timeout: 240_000, interval: 250 } },
      }),
      project({
        name: "on a NATS container",
        include: ["test/*.test.ts"],
        exclude: Object.keys(FILES).map((name) => `test/${name}.test.ts`),
        setupFiles: ["test/containers/nats-container.ts"],
      }),
    ],
  },
});
