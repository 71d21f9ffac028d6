import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { commandsPage, settingsPage } from "../infra/generated-pages.mjs";
import { createProgram } from "../services/cli/src/program.ts";

const ROOT = join(import.meta.dirname, "..");
const FENCE = /^```(\w*)\n(.*?)^```$/gms;
const FLAG = /(?<![\w-])--[a-z][a-z-]*/g;

const program = createProgram();
const docs = fs
  .readdirSync(join(ROOT, "docs"), { recursive: true })
  .filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)];
const read = (page) => fs.readFileSync(join(ROOT, page), "utf8");
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([all, first]) => first ?? all);
const proseOf = (text) => text.replace(FENCE, "");
const spansOf = (text) => matches(proseOf(text), /`([^`]+)`/g);

/** As GitHub makes them. */
function anchorsOf(text) {
  return matches(proseOf(text), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function brokenLinks(page, text) {
  return matches(proseOf(text), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [path, anchor] = link.split("#");
    const target = path === "" ? page : relative(ROOT, join(ROOT, dirname(page), path));
    if (!fs.existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !anchorsOf(read(target)).includes(anchor);
  });
}

/** What follows `bestir` in each command that a page shows, less quoted text and agents' flags. */
function callsIn(text) {
  const scripts = [...text.matchAll(FENCE)]
    .filter(([, language]) => language === "sh" || language === "console")
    .flatMap(([, , script]) => script.replaceAll("\\\n", " ").split("\n"));
  const call = /(?:^|\$ |\$\(|=\S+ |&& |-- |gateway )bestir\s+((?:\\\||[^&|;#`])+)/g;
  return [...scripts, ...spansOf(text)]
    .flatMap((line) => matches(line, call))
    .map((words) => words.replace(/'[^']*'|"[^"]*"/g, "TEXT").replace(/[ []-- .*/s, ""));
}

const flagsOf = (command) => command.options.filter((o) => !o.hidden).map((o) => o.long);
const below = (command) => command.createHelp().visibleCommands(command);
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ` : "") + command.name();

/** What a call names that the command line does not have. */
function unknownIn(call) {
  let command = program;
  const unknown = [];
  for (const word of call.split(/[\s)]+/)) {
    const next = below(command).find((c) => c.name() === word || c.aliases().includes(word));
    if (next === undefined) {
      // `wakes` takes a session as well as a subcommand.
      const isVerb = command.commands.length > 0 && command.name() !== "wakes";
      if (isVerb && /^[a-z]/.test(word)) unknown.push(word);
      break;
    }
    command = next;
  }
  const known = ["--help", ...flagsOf(command)];
  return [...unknown, ...matches(call, FLAG).filter((flag) => !known.includes(flag))];
}

function commandsFrom(command) {
  const own = below(command).filter((c) => c.name() !== "help");
  return own.flatMap((c) => [c, ...commandsFrom(c)]);
}

test.each(pages)("the links of %s resolve, and its commands and flags exist", (page) => {
  const text = read(page);
  expect(brokenLinks(page, text)).toEqual([]);
  const faults = callsIn(text).map((call) => [call, unknownIn(call)]);
  expect(faults.filter(([, unknown]) => unknown.length > 0)).toEqual([]);
});

test("the index lists every page", () => {
  const index = read("docs/README.md");
  expect(docs.filter((page) => page !== "README.md" && !index.includes(`](${page})`))).toEqual([]);
});

test.each([
  ["commands.md", commandsPage],
  ["settings.md", settingsPage],
])("%s is generated, and is not stale: `npm run docs` renews it", async (name, generate) => {
  await expect(generate()).toMatchFileSnapshot(join(ROOT, "docs/reference", name));
});

test("the help leads with an example and ten commands, and has a heading for every other", () => {
  const help = program.helpInformation();
  const [lead, daily] = help.split(/^Every day:\n|\n\nSteering work:/m);
  expect(callsIn(`\`\`\`sh\n${lead.replace(/^ +/gm, "")}\`\`\``).map(unknownIn)).toEqual([
    [],
    [],
    [],
    [],
  ]);
  expect(matches(daily, /^ {2}(\w+)/gm)).toHaveLength(10);
  expect(
    below(program)
      .filter((command) => command.helpGroup() === "")
      .map(nameOf),
  ).toEqual([]);
});

test("a flag that stands alone in the text is Bestir's, or a listed one of another program", () => {
  const ours = [program, ...commandsFrom(program)].flatMap(flagsOf);
  const theirs = ["--add-dir", "--model", "--sandbox"];
  // These two pages are about the flags of the agents and of npm.
  const others = pages.filter((page) => !/(agents|install)\.md$/.test(page));
  const shown = others.flatMap((page) => spansOf(read(page)).filter((s) => s.startsWith("--")));
  const known = [...ours, ...theirs];
  expect(matches(shown.join(" "), FLAG).filter((flag) => !known.includes(flag))).toEqual([]);
});

test("the checks above can fail", () => {
  const links = "[a](gone.md) [b](commands.md#gone) [c](commands.md#every-day)";
  expect(brokenLinks("docs/reference/a.md", links)).toEqual(["gone.md", "commands.md#gone"]);
  const calls = [
    "`bestir fly` `bestir term fly` `bestir ls [--cascade]` `bestir wakes lead --json`",
    "```sh\nbestir run --name a \\\n  --fly 'say --no' -- --model x && bestir up --nope # --no\n```",
  ].join("\n");
  expect(callsIn(calls).flatMap(unknownIn)).toEqual(["--fly", "--nope", "fly", "fly", "--cascade"]);
});
