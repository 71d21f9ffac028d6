import { afterEach, expect, test, vi } from "vitest";
import { InputQueue } from "./input-queue.ts";

afterEach(() => vi.useRealTimers());

/** A PTY with room for so many bytes. */
function pty(room) {
  vi.useFakeTimers();
  const state = { room, writes: 0, taken: "" };
  const queue = new InputQueue((bytes) => {
    const taken = bytes.subarray(0, state.room);
    state.writes++;
    state.room -= taken.length;
    state.taken += taken.toString();
    return taken.length;
  });
  return { state, queue };
}

test("replies that nobody reads cost few writes and little memory, and lose no keys", async () => {
  const { state, queue } = pty(4_096);
  for (let n = 0; n < 100_000; n++) queue.addReply("\x1b[1;1R");
  queue.addInput("keys");
  await vi.advanceTimersByTimeAsync(10_000);
  expect(state.writes).toBeLessThan(60);

  state.room = Infinity;
  await vi.advanceTimersByTimeAsync(250);
  expect(state.taken.length).toBeLessThan(70_000);
  expect(state.taken.replaceAll("\x1b[1;1R", "")).toBe("keys");
});

test("input past the limit is refused, and all that was accepted arrives in order", async () => {
  const { state, queue } = pty(0);
  const pastes = [..."abcdefghi"].map((letter) => letter.repeat(1024 * 1024));
  for (const paste of pastes) queue.addInput(paste);
  expect(() => queue.addInput("j")).toThrow("not reading its input");
  state.room = Infinity;
  await vi.advanceTimersByTimeAsync(250);
  expect(state.taken === pastes.join("")).toBe(true);
});
