import { defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: { ...tests.test, include: ["test/data/*.test.ts"], exclude: [], testTimeout: 180_000 },
});
