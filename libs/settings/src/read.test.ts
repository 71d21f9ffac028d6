import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { count, flag, list } from "./kinds.ts";
import { readProfile } from "./profiles.ts";
import { readSetting, readSettings, settingsFileOf, withFlags } from "./read.ts";

function homeWith(content, variables = {}) {
  const root = mkdtempSync(join(tmpdir(), "bestir-settings-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  if (content !== null) writeFileSync(join(root, "settings.toml"), content);
  return { BESTIR_HOME: root, ...variables };
}

function faultOf(content) {
  try {
    return readSettings(homeWith(content));
  } catch (error) {
    return error.message;
  }
}

test("a flag outranks a variable, a variable the file, and the file the default", () => {
  const file = 'lease = "1s"\npatience = "1s"\npark_after = "1s"';
  const env = homeWith(file, { BESTIR_LEASE: "2s", BESTIR_PATIENCE: "2s", BESTIR_PARK_AFTER: "" });
  expect(readSettings(withFlags(env, { leaseMs: "3s", patienceMs: undefined }))).toMatchObject({
    leaseMs: 3_000,
    patienceMs: 2_000,
    parkAfterMs: 1_000,
    gateDelayMs: 2_000,
    natsUrl: null,
  });
});

const SAMPLE = `lease = "45s"\n[profiles.quick]\nagent = "claude"\nenv = { WHO = "Zoë", N = 3 }\n`;
test.each([
  ["a byte order mark", `\ufeff${SAMPLE}`],
  ["CRLF", SAMPLE.replaceAll("\n", "\r\n")],
  ["comments", `# mine\n${SAMPLE.replaceAll("\n", " # why\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${SAMPLE}`, "utf16le")],
  ["Windows-1252", Buffer.from(SAMPLE, "latin1")],
])("a file with %s reads the same", (_, content) => {
  const env = homeWith(content);
  expect(readSettings(env).leaseMs).toBe(45_000);
  expect(readProfile(settingsFileOf(env), "quick").env).toEqual({ WHO: "Zoë", N: "3" });
});

test.each([
  ['park_aftr = "1m"', /"park_aftr".*Did you mean park_after\?/],
  ['parkAfter = "1m"', /Did you mean park_after\?/],
  ['BESTIR_LEASE = "1m"', /Did you mean lease\?/],
  ["[profile.a]", /Did you mean profiles\?/],
  ['colour_scheme = "red"', /no setting. `bestir config` lists/],
  ["lease = 30", /lease in .*settings.toml is 30. It takes a duration/],
  ["\nlease = 30s", /not TOML at line 2 .*key = "value"/],
  ['lease =\u00a0"30s"', /special space/],
  ["lease = “30s”", /straight quotes/],
  ['lease = "1s"\nlease = "2s"', /line 2 .*once/],
  ['[profiles.a]\nlease = "1s"', /Move it above/],
  ['[profiles.a]\narguments = ["x"]', /Did you mean args\?/],
  ['[profiles.a]\nargs = "--model x"', /wrong args. It takes a list/],
  ['[profiles.a]\nenv = { BESTIR_SESSION = "x" }', /Bestir sets itself/],
  ['[profiles.a]\nenv = { BESTIR_RELAYED = "1" }', /Bestir sets itself/],
  ['[profiles]\nagent = "claude"', /is not a table/],
  ['[[profiles]]\nagent = "claude"', /Begin each profile/],
])("the mistake in %j is named, with its remedy", (content, message) => {
  expect(faultOf(content)).toMatch(message);
});

test.each([
  '[profiles.a.env]\nKEY = "hunter2"\nOTHER = oops',
  '[profiles.a.env]\nKEY = ["hunter2"]',
  '[profiles.a]\nenv = "KEY=hunter2"',
  'nats_url = ["hunter2"]',
])("no fault quotes the secret in %j", (content) => {
  expect(faultOf(content)).toMatch(/settings\.toml/);
  expect(faultOf(content)).not.toContain("hunter2");
});

test("a broken file hides only the settings that it may hold", () => {
  const env = homeWith('# nats_url = "x"\nlease = "1s"\npatience = ');
  expect(readSetting(env, "natsUrl")).toBe(null);
  expect(() => readSetting(env, "leaseMs")).toThrow(/line 3/);
});

test("an edit does not reach a process that has read the file", () => {
  const env = homeWith('lease = "1s"');
  readSettings(env);
  writeFileSync(join(env.BESTIR_HOME, "settings.toml"), "lease = ");
  expect(readSettings(env).leaseMs).toBe(1_000);
});

test("a path in the file starts at ~ or beside the file, and a bare program stays a name", () => {
  const env = homeWith('cache = "kept"\nnats_server_bin = "~/bin/nats"');
  expect(readSettings(env)).toMatchObject({
    cache: join(env.BESTIR_HOME, "kept"),
    natsServerBin: join(homedir(), "bin/nats"),
  });
  expect(readSettings(homeWith('nats_server_bin = "nats"')).natsServerBin).toBe("nats");
});

test("counts, lists and flags read the same from a variable and from the file", () => {
  expect([" 3", 3, 0, "1.5", "1,000"].map((given) => count(1).read(given))).toEqual([
    3,
    3,
    null,
    null,
    null,
  ]);
  expect(["a, b,", ["a", "b"], [1]].map((given) => list.read(given))).toEqual([
    ["a", "b"],
    ["a", "b"],
    null,
  ]);
  expect(["0", false, "Yes", "maybe"].map((given) => flag.read(given))).toEqual([
    false,
    false,
    true,
    null,
  ]);
});

test("every default is a value that its setting takes", () => {
  expect(() => readSettings(homeWith(null))).not.toThrow();
});
