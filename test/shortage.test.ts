import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

test.runIf(process.platform === "linux")(
  "a launch that finds no file descriptor free waits, for longer than its five tries",
  async () => {
    const fleet = new Fleet();
    await fleet.up();
    const pid = await fleet.pidOf("pty-host");
    const limitTo = (files) => execFileSync("prlimit", ["--pid", `${pid}`, `--nofile=${files}:`]);
    // Once the runner has its connection, any further file is one too many.
    await fleet.client.wait(await fleet.run("exec", "first", "true"));
    await fleet.until("first", { terminal: null });
    limitTo(3);
    const id = await fleet.run("exec", "late", "echo ran >> runs");
    const misses = async () =>
      (await fleet.client.why(id)).trail.filter(({ step }) => step === "missed");
    await expect.poll(async () => (await misses()).length).toBeGreaterThanOrEqual(5);
    expect((await fleet.client.why(id)).conclusion).toContain("EMFILE");
    limitTo(1024);
    await fleet.until(id, { status: "done" });
    expect(fleet.read("runs")).toBe("ran\n");
  },
);
