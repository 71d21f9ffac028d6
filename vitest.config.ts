import { configDefaults, defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    {
      name: "shell-scripts-as-text",
      transform: (text, id) =>
        id.endsWith(".sh") ? `export default ${JSON.stringify(text)};` : undefined,
    },
  ],
  test: {
    include: ["{libs,services}/*/src/**/*.test.ts", "test/**/*.test.ts"],
    // The slow suites have a script and a configuration each.
    exclude: [
      ...configDefaults.exclude,
      "test/{agents,browser,chaos,hosts,containers,data,package}/**",
    ],
    // These only catch a hang. No test judges speed.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 45_000, interval: 50 } },
    maxWorkers: 2,
  },
});
