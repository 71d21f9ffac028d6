import { FRAME_EVENTS_MAX, type TerminalEvent, type TerminalFrame } from "@bestir/protocol";
import { expect, test } from "vitest";
import { Feed } from "./feed.ts";

const cd = (cwd: string): TerminalEvent => ({ kind: "cwd", cwd });

async function flushed(feed: Feed) {
  const frames: TerminalFrame[] = [];
  await feed.flush(async (frame) => void frames.push(frame));
  return frames;
}

async function begun() {
  const feed = new Feed(() => {}, "/a");
  feed.open();
  await flushed(feed);
  return feed;
}

test("what is found before the feed opens goes into the first snapshot, and into no delta", async () => {
  const feed = new Feed(() => {}, "/a");
  feed.observe([cd("/b")]);
  expect(await flushed(feed)).toEqual([]);
  feed.open();
  expect(await flushed(feed)).toMatchObject([{ phase: "snapshot", seq: 1, events: [cd("/b")] }]);
});

test("a failed publish is followed by a snapshot", async () => {
  const feed = await begun();
  feed.observe([cd("/b")]);
  await expect(feed.flush(() => Promise.reject(new Error("no bus")))).rejects.toThrow("no bus");
  expect(await flushed(feed)).toMatchObject([{ phase: "snapshot", events: [cd("/b")] }]);
});

test("an overflow gives a gap and a snapshot of the latest", async () => {
  const feed = await begun();
  for (let n = 0; n <= FRAME_EVENTS_MAX; n++) feed.observe([cd(`/${n}`)]);
  const frames = await flushed(feed);
  expect(frames.map(({ phase }) => phase)).toEqual(["gap", "delta", "snapshot"]);
  expect(frames.at(-1)).toMatchObject({ events: [cd(`/${FRAME_EVENTS_MAX}`)] });
});

test("a terminal found ended says so whenever it is asked, and names no current folder", async () => {
  const feed = new Feed(() => {});
  const end = { phase: "end", reason: "lost", origin: "/a", events: [] };
  feed.end("lost", "/a");
  expect(await flushed(feed)).toMatchObject([end]);
  expect(await flushed(feed)).toEqual([]);
  feed.askForSnapshot();
  expect(await flushed(feed)).toMatchObject([end]);
});
