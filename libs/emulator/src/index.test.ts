import xterm from "@xterm/headless";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { limitCost } from "./index.ts";

const SIZE = { cols: 20, rows: 6, scrollback: 10 };
/** Calls into the buffer for each character of output. Filling the whole screen takes 120. */
const STEPS_PER_CHARACTER_MAX = 300;

function emulator({ limited = true } = {}) {
  const terminal = new xterm.Terminal({ ...SIZE, allowProposedApi: true, logLevel: "off" });
  if (limited) limitCost(terminal);
  const replies = [];
  terminal.onData((reply) => replies.push(reply));
  const lines = () =>
    Array.from({ length: terminal.buffer.active.length }, (_, row) =>
      terminal.buffer.active.getLine(row).translateToString(true),
    );
  return { terminal, replies, lines, write: (text) => terminal._core.writeSync(text) };
}

// Work is counted in calls to the buffer, its list of lines and the lines, so that no clock is needed.
let stepsLeft = Infinity;
const { buffer } = emulator().terminal._core;
for (const owner of [buffer, buffer.lines, buffer.lines.get(0)].map(Object.getPrototypeOf)) {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    if (typeof value !== "function" || name === "constructor") continue;
    owner[name] = function (...args) {
      if (--stepsLeft < 0) throw new Error("too much work");
      return value.apply(this, args);
    };
    afterAll(() => {
      owner[name] = value;
    });
  }
}

function writeWithinBudget(screen, text) {
  stepsLeft = text.length * STEPS_PER_CHARACTER_MAX;
  try {
    screen.write(text);
  } finally {
    stepsLeft = Infinity;
  }
}

const FINALS = Array.from({ length: 63 }, (_, n) => String.fromCharCode(0x40 + n));
const PREFIXES = ["", "?", ">", "="];
const INTERMEDIATES = ["", " ", "'", "!", '"', "$"];

const count = fc.constantFrom("", "0", "1", "4", "6", "7", "1049", "65535", "2147483647", "9:9");
const sequence = fc
  .tuple(
    fc.constantFrom("\x1b[", "\x9b"),
    fc.constantFrom("", "", "", ...PREFIXES),
    fc.array(count, { maxLength: 3 }).map((counts) => counts.join(";")),
    // A terminal obeys a control character in the middle of a sequence, and then goes on with it.
    fc.constantFrom("", "", "\r", "\x7f"),
    fc.constantFrom("", "", "", "", ...INTERMEDIATES),
    fc.constantFrom(...FINALS),
  )
  .map((parts) => parts.join(""));
const output = fc
  .array(
    fc.oneof(
      { weight: 5, arbitrary: sequence },
      fc.constantFrom("a", "漢", "😀", "\u0301", "\n", "\t", "\x1b#8", "\x1bP$qm\x1b\\"),
      fc.constantFrom(...FINALS, "7", "8").map((final) => `\x1b${final}`),
      fc.constant(`e${"\u0301".repeat(99)}`),
    ),
    { minLength: 1, maxLength: 40, size: "max" },
  )
  .map((pieces) => pieces.join(""));

test("no sequence does as much work as a huge count asks for", () => {
  const screen = emulator();
  for (const prefix of PREFIXES) {
    for (const end of INTERMEDIATES.flatMap((mark) => FINALS.map((final) => mark + final))) {
      const text = `\x1bca\x1b[${prefix}9999999;9999999${end}`;
      expect(() => writeWithinBudget(screen, text), JSON.stringify(text)).not.toThrow();
    }
  }
});

test("without the limits, the same count is over the budget", () => {
  const screen = emulator({ limited: false });
  expect(() => writeWithinBudget(screen, "\x1b[2147483647S")).toThrow("too much work");
});

test("any output costs in step with its length, fills bounded memory, and starts no loop of replies", () => {
  const property = fc.property(output, (text) => {
    const screen = emulator();
    writeWithinBudget(screen, text);
    for (const line of screen.lines()) expect(line.length).toBeLessThanOrEqual(SIZE.cols * 32);
    screen.write(screen.replies.splice(0).join(""));
    expect(screen.replies).toEqual([]);
  });
  const examples = [["\x1b[>c"], [`e${"\u0301".repeat(9_999)}\x1b[99b`]];
  fc.assert(property, { seed: 13, numRuns: 300, examples });
});

test.each(["S", "T", "L", "M", "I", "Z"])(
  "a lowered count of %s shows the same screen",
  (final) => {
    const screens = [emulator(), emulator({ limited: false })];
    for (const { write } of screens) write(`1\r\n2\r\n3\r\n4\x1b[2;9H\x1b[500${final}x`);
    expect(screens[0].lines()).toEqual(screens[1].lines());
  },
);

test("ordinary repeats, accents and queries are left as they are", () => {
  const { write, lines, replies } = emulator();
  write("-\x1b[9b e\u0323\u0302\x1b[>c");
  expect(lines()[0]).toBe("---------- e\u0323\u0302");
  expect(replies).toHaveLength(1);
});
