// Seeded fuzzing of the parsers that this project wrote. Agents' command lines and the quoting of a
// child's words have property tests of their own, beside their code.
import { parseDuration, quoteWord, spanOf } from "@bestir/core";
import { decodeText, invitationIn, joinTokenOf } from "@bestir/machine";
import { HostName, hostNameFrom, parseCheck, Refusal } from "@bestir/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseScript } from "../libs/agents/src/scripted/script.ts";
import { commandsIn } from "../libs/core/src/awareness/shell-words.ts";
import { markerIn } from "../libs/core/src/steps/marker.ts";
import { decodeCommand, decodeCwd } from "../libs/machine/src/shell/marks.ts";
import { endpointIn, endpointText } from "../services/stack/src/listening.ts";
import {
  parseDeb822Sources,
  parseOneLineSources,
} from "../services/stack/src/nats-binary/apt-sources.ts";

const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };
const forAll = (...parts) => fc.assert(fc.property(...parts), RUNS);

const anyText = fc.string({ unit: "binary", maxLength: 30 });
const SPACES = [" ", " ", "\n", "\r\n", "\t", "\0", "\u2028", "\u00a0"];
/** Random text seldom gets past a parser's first word, so most of this is the parser's own words. */
const soupOf = (...words) =>
  fc
    .array(
      fc.oneof(
        { weight: 6, arbitrary: fc.constantFrom(...words) },
        { weight: 2, arbitrary: fc.constantFrom(...SPACES) },
        { weight: 1, arbitrary: fc.string({ unit: "binary", maxLength: 2 }) },
      ),
      { maxLength: 10 },
    )
    .map((parts) => parts.join(""));
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(""));

/** What a parser gives, or null for a refusal. Any other error fails the test. */
function unlessRefused(parse) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

test("a check is read the same when spelt out again, and no REF can pass for a flag", () => {
  const text = joined(
    fc.constantFrom("pr:", "run:", "file:", "exit:", "cmd:", "git:", "Pr:", ""),
    soupOf("-", "#", "12", "main", "a b", "clean", "pushed", ":", "merged"),
    fc.constantFrom(" merged", " green", " exists", " 0", " 255", " 256", ""),
  );
  const kinds = new Set();
  forAll(text, (text) => {
    const check = parseCheck(text);
    if (check === null) return;
    const { kind, ref, path, name, code, command, state } = check;
    kinds.add(kind);
    const ending = { pr: " merged", run: " green", file: " exists", exit: ` ${code}` }[kind] ?? "";
    const subject = ref ?? path ?? name ?? command ?? state;
    expect(parseCheck(`${kind}:${subject}${ending}`)).toEqual(check);
    expect(subject).toMatch(/^\S[^\0]*$/);
    expect(ref ?? "x").toMatch(/^[^-\s]\S*$/);
    expect(code ?? 0).toBeLessThan(256);
  });
  expect([...kinds]).toEqual(expect.arrayContaining(["pr", "run", "file", "exit", "cmd"]));
});

test("a marker keeps the rest of its message, and counts for nothing behind a quotation or a line", () => {
  const message = joined(
    soupOf("#", "- ", "1. ", "**", "_").map((lead) => lead.slice(0, 3)),
    fc.constantFrom("DONE:", "[failed]", "Blocked**:", "pending-internal:", "[done](", "toString:"),
    anyText,
  );
  let markers = 0;
  forAll(message, (message) => {
    const marker = markerIn(message);
    if (marker !== null) markers++;
    expect(message.trimEnd().endsWith(marker?.text ?? "")).toBe(true);
    expect(message.toLowerCase()).toContain(marker?.kind ?? "");
    for (const before of ["> ", "```\n", "It said\n"])
      expect(markerIn(before + message)).toBeNull();
  });
  expect(markers).toBeGreaterThan(0);
});

test("any prompt is a script that ends, and a child gets the very prompt indented below it", () => {
  const line = soupOf("dispatch a", "wait", " 2", "sdk ", "report done", "stop", "$ ", "  ", "hi");
  forAll(fc.array(line, { maxLength: 6 }), (lines) => {
    expect(["report", "stop"]).toContain(parseScript(lines.join("\n")).at(-1).do);
    const block = ["task", ...lines.join("\n").split("\n")].filter((one) => one.trim() !== "");
    const [first, second] = parseScript(`dispatch a\n  ${block.join("\n  ")}\nwait`);
    expect([first.prompt, second.do]).toEqual([block.join("\n"), "wait"]);
  });
});

test("a duration is a finite time of zero or more, and one that Bestir prints can be typed back", () => {
  forAll(soupOf("0", "1", "9".repeat(120), ".", "-", "e", "s", "m", "h", "d", "y"), (text) => {
    const value = parseDuration(text) ?? 0;
    expect(Number.isFinite(value) && value >= 0).toBe(true);
  });
  forAll(fc.nat(), fc.constantFrom(1, 1_000, 60_000, 3_600_000), (count, unit) => {
    expect(parseDuration(spanOf(count * unit))).toBe(count * unit);
  });
});

test("a join token survives being wrapped, and a part of one is refused without being shown", () => {
  const invitation = fc.record({
    v: fc.constant(1),
    host: anyText.map(hostNameFrom),
    servers: fc.array(anyText, { minLength: 1, maxLength: 3 }),
    certificate: fc.option(anyText),
    pinned: fc.boolean(),
    key: fc.constant("k"),
    seed: anyText,
  });
  forAll(invitation, fc.integer({ min: 1, max: 100 }), (invitation, width) => {
    const token = joinTokenOf(invitation);
    const wrapped = token.replace(new RegExp(`.{${width}}`, "g"), "$&\r\n");
    expect(invitationIn(`bestir join '${wrapped}'`)).toEqual(invitation);
    expect(() => invitationIn(token.slice(0, -width))).toThrow(
      /^That is no join token[^.]*\.[^.]*"bestir1\." on\.$/,
    );
  });
});

test("any machine's name gives a valid host name", () => {
  forAll(soupOf("-", ".", "Box", "_", "x".repeat(62)), (name) => {
    expect(HostName.safeParse(hostNameFrom(name)).success).toBe(true);
  });
});

test("an address is refused, or has a real port and nothing that could leave a line of a config", () => {
  const text = soupOf(
    "nats://",
    "10.0.0.5",
    "box",
    ":",
    "::1",
    "[",
    "]",
    "4222",
    "0",
    "%eth0",
    '"',
  );
  forAll(text, (text) => {
    const endpoint = unlessRefused(() => endpointIn(text, "--listen"));
    if (endpoint === null) return;
    expect(endpointText(endpoint)).toMatch(/^[\w.:[\]-]+:[1-9]\d{0,4}$/);
    expect(endpointIn(endpointText(endpoint), "--listen")).toEqual(endpoint);
  });
});

test("a shell's marks give back the folder and the line that were sent, and garbage gives no NUL", () => {
  const bytes = (text, prefix) => Buffer.from(text).toString("hex").replace(/../g, `${prefix}$&`);
  const sendable = anyText.filter((text) => text !== "" && !text.includes("\0"));
  forAll(sendable, (text) => {
    expect(decodeCwd(`file://box/${bytes(text, "%")}`, "box.lan")).toBe(`/${text}`);
    expect(decodeCommand(`E;${bytes(text, "\\x")};nonce`)).toBe(text);
  });
  forAll(soupOf("/", "%", "%00", "%ff", "\\", "\\x", "\\x3b", ";", "a"), (text) => {
    expect(decodeCwd(`file://${text}`, "box") ?? "/").toMatch(/^\/[^\0]*$/);
    expect(decodeCommand(`E;${text}`)).not.toBe("");
  });
});

test("quoted words are read back as themselves, and any line can be read", () => {
  const word = soupOf("'", '"', "\\", "$x", "$(", "`", "*", "~", ";", "#", "{a,b}", "a=b", "!");
  forAll(fc.array(word, { maxLength: 4 }), (words) => {
    expect(commandsIn(words.join(" "))).toBeInstanceOf(Array);
    const [[, ...read], ...others] = commandsIn(["echo", ...words.map(quoteWord)].join(" "));
    expect(others).toEqual([]);
    expect(read).toEqual(words.map((value) => ({ value, literal: true, home: false })));
  });
});

test("a text file reads the same in each encoding, and any bytes are text or are refused", () => {
  const text = anyText.filter((one) => !/[\0\ufeff]/.test(one));
  forAll(text, (text) => {
    const utf16 = () => Buffer.from(`\ufeff${text}`, "utf16le");
    for (const bytes of [
      Buffer.from(text),
      Buffer.from(`\ufeff${text}`),
      utf16(),
      utf16().swap16(),
    ]) {
      expect(decodeText(bytes)).toBe(text.replace(/\r\n?/g, "\n"));
    }
  });
  forAll(fc.uint8Array({ min: 1 }), (bytes) => {
    expect(decodeText(bytes)).not.toMatch(/[\0\r]/);
  });
});

test("apt's sources give only archives that have an address and a suite", () => {
  const words = [
    "deb ",
    "[signed-by=k]",
    "[",
    "#",
    "u s",
    "Types: deb\n",
    "URIs: u\n",
    "Suites: s\n",
  ];
  forAll(soupOf(...words), (text) => {
    for (const { uri, suite } of [...parseOneLineSources(text), ...parseDeb822Sources(text)]) {
      expect(`${uri} ${suite}`).toMatch(/^\S+ \S+$/);
    }
  });
});
