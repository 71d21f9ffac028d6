// `npm run test:hosts` needs Linux, and root or unprivileged user namespaces. It puts three servers
// and three hosts in network namespaces, with two runners on each host. While 24 children finish
// for supervisors on other hosts, it kills a leader twice, separates a leader from its peers, and
// cuts a host off. Each time it also kills an agent in mid-turn. It then counts each wake once in
// the supervisors' own transcripts, and one revival for each death. The clocks in its test of skew
// are a year out for Bestir's processes only.
import { configDefaults, defineConfig } from "vitest/config";
import tests from "../../vitest.config.ts";

export default defineConfig({
  ...tests,
  test: {
    ...tests.test,
    include: ["test/hosts/*.test.ts"],
    exclude: configDefaults.exclude,
    // These only catch a hang. Each election takes seconds, however fast the machine.
    testTimeout: 600_000,
    expect: { poll: { timeout: 150_000, interval: 200 } },
  },
});
