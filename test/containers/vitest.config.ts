// `npm run test:containers` uses the Docker engine that is running. On a machine without one, set
// `WITH_DOCKER` to a script that runs its arguments with an engine. With neither, the suite fails.
// It:
//
// - runs the integration tests, `test/*.test.ts`, on a NATS container, through testcontainers.
//   `left-out.ts` names those that it leaves out, each with its reason: most use no bus, need the
//   embedded server, or run an agent CLI;
// - builds the image and drives the compose stack, with a parent on one host and its child on the
//   other: a network cut, killed containers, a lost volume and its restore, and a killed leader of
//   three servers.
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
