import { expect, test } from "vitest";
import { decodeCommand, decodeCwd, MARK_LENGTH_MAX } from "./marks.ts";

test.each([
  ["file:///a%20b/%23%3F%25/caf%C3%A9", "/a b/#?%/café"],
  ["file://localhost/a", "/a"],
  ["file://Desk.local/a#b?c", "/a#b?c"],
  ["file://elsewhere/a", null],
  ["file:///100%", null],
  ["file:///%FF", "/\uFFFD"],
  ["file:///a%00", null],
  ["file://", null],
  ["https://desk/a", null],
])("the folder in %s is %s", (payload, folder) => {
  expect(decodeCwd(payload, "desk")).toBe(folder);
});

test.each([
  ["E;a\\x3B b \\xC3\\xA9", "a; b é"],
  ["E;\\x5Cx41", "\\x41"],
  ["E;\\\\x41 é;nonce", "\\x41 é"],
  ["E;", null],
  ["A", null],
  ["P;Cwd=/a", null],
])("the command in %s is %s", (payload, line) => {
  expect(decodeCommand(payload)).toBe(line);
});

test("the longest mark is read and a longer one is not", () => {
  const longest = `E;${"\\x41".repeat((MARK_LENGTH_MAX - 2) / 4)}`;
  expect(decodeCommand(longest)).toMatch(/^A+$/);
  expect(decodeCommand(`${longest}A`)).toBeNull();
  expect(decodeCwd(`file:///${"a".repeat(5000)}`)).toBeNull();
});
