import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { cruise } from "dependency-cruiser";
import { expect, onTestFinished, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");

const BASE = ["protocol", "catalog", "core", "machine", "settings", "runtime"];

/** What each library may import of the others. A service may import any of them. */
const LIBRARIES = {
  protocol: [],
  emulator: [],
  catalog: ["agents"],
  core: ["protocol", "catalog"],
  machine: ["protocol", "catalog", "core"],
  settings: ["protocol", "core", "machine"],
  runtime: ["protocol", "core", "machine", "settings"],
  git: BASE,
  bus: BASE,
  agents: [...BASE, "git"],
  client: [...BASE, "git", "bus"],
  sdk: ["protocol", "core", "client"],
};

const DECLARATION = "^libs/agents/src/[^/]+/cli\\.ts$";
const libraries = (...names) => `^libs/(${names.join("|")})/`;
const forbid = (name, from, to) => ({ name, severity: "error", from, to });

const RULES = [
  forbid("no-circles", {}, { circular: true }),
  forbid("imports-resolve", {}, { couldNotResolve: true }),
  forbid(
    "packages-are-reached-by-name",
    { path: "^([^/]+/[^/]+)/" },
    { dependencyTypes: ["local"], pathNot: ["^$1/", "^package\\.json$", DECLARATION] },
  ),
  forbid(
    "the-catalog-is-plain-data",
    { path: [libraries("catalog"), DECLARATION] },
    { pathNot: [libraries("catalog"), DECLARATION] },
  ),
  ...Object.entries(LIBRARIES).map(([name, allowed]) =>
    forbid(
      `${name}-keeps-to-its-layer`,
      // The scripted agent is a program of its own, and uses the fleet as any agent may.
      { path: libraries(name), pathNot: "^libs/agents/src/scripted/" },
      { path: "^(libs|services)/", pathNot: libraries(name, ...allowed) },
    ),
  ),
  forbid(
    "rules-do-no-io",
    { path: libraries("core", "protocol") },
    {
      pathNot: [
        "^libs/",
        "node_modules/(zod|croner|fast-deep-equal|fastest-levenshtein|markdown-it|ms|unbash)/",
      ],
    },
  ),
  forbid(
    "only-bus-knows-nats",
    { pathNot: libraries("bus") },
    { path: "node_modules/(@nats-io|nats)/" },
  ),
  forbid(
    "pty-host-knows-no-bus",
    { path: "^services/pty-host/" },
    { path: "^libs/", pathNot: libraries(...BASE, "emulator") },
  ),
  forbid(
    "only-cli-and-stack-start-services",
    { path: "^services/([^/]+)/", pathNot: "^services/(chaos|cli|stack)/" },
    { path: "^services/", pathNot: "^services/$1/" },
  ),
  forbid(
    "surfaces-use-the-client",
    {
      path: "^services/(cli|gateway|mcp)/",
      // These set up, mend or join the bus itself.
      pathNot: [
        "^services/cli/src/(backup|doctor)/",
        "^services/cli/src/commands/(backup|bus|host-tokens|join|restore|salvage)\\.ts$",
        "^services/gateway/src/service\\.ts$",
      ],
    },
    { path: libraries("bus") },
  ),
];

/** swc sees imports of types too, but dependency-cruiser cannot have it read JSX. acorn can. */
async function faultsIn(baseDir, folders, parser = "swc") {
  const options = {
    baseDir,
    parser,
    validate: true,
    ruleSet: { forbidden: RULES },
    exclude: "^(libs|services)/[^/]+/(dist|types|build)/|\\.test(lib)?\\.ts$|bundle\\.mjs$",
    extraExtensionsToScan: parser === "swc" ? [".tsx"] : [],
    doNotFollow: parser === "swc" ? "node_modules" : "node_modules|^libs/",
  };
  const resolving = {
    exportsFields: ["exports"],
    conditionNames: ["import", "node"],
    bustTheCache: true,
  };
  const { summary } = (await cruise(folders, options, resolving)).output;
  expect(summary.totalDependenciesCruised).toBeGreaterThan(0);
  return summary.violations.map(
    ({ rule, from, to, cycle }) =>
      `${rule.name}: ${[from, ...(cycle?.map(({ name }) => name) ?? [to])].join(" -> ")}`,
  );
}

test("the source keeps to the import rules", async () => {
  expect(await faultsIn(ROOT, ["libs", "services"])).toEqual([]);
  expect(await faultsIn(ROOT, ["services/gateway/web/src"], "acorn")).toEqual([]);
});

test("the core, and so the protocol, is compiled without Node's types", () => {
  const config = JSON.parse(fs.readFileSync(join(ROOT, "libs/core/tsconfig.json"), "utf8"));
  expect(config.compilerOptions.types).toEqual([]);
});

test.each([
  ["libs/core/src/a.ts", "fs", "rules-do-no-io"],
  ["libs/core/src/a.ts", "node:fs", "rules-do-no-io"],
  ["libs/core/src/a.ts", "pino", "rules-do-no-io"],
  ["libs/core/src/a.ts", "./b.ts", "no-circles"],
  ["libs/core/src/a.ts", "@bestir/machine", "core-keeps-to-its-layer"],
  ["libs/client/src/a.ts", "@nats-io/kv", "only-bus-knows-nats"],
  ["services/runner/src/a.ts", "@bestir/fold", "only-cli-and-stack-start-services"],
  ["services/runner/src/a.ts", "../../../libs/bus/index.js", "packages-are-reached-by-name"],
  ["services/pty-host/src/a.ts", "@bestir/bus", "pty-host-knows-no-bus"],
  ["services/pty-host/src/a.ts", "@bestir/agents", "pty-host-knows-no-bus"],
  ["services/cli/src/commands/run.ts", "@bestir/bus", "surfaces-use-the-client"],
  ["services/mcp/src/tools.ts", "@bestir/bus", "surfaces-use-the-client"],
  ["services/gateway/src/api/fleet.ts", "@bestir/bus", "surfaces-use-the-client"],
])("%s may not import %s", async (file, specifier, rule) => {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-imports-")));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  const write = (path, text = "") => {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), text);
  };
  for (const name of ["pino", "@nats-io/kv", "@bestir"]) write(`node_modules/${name}/index.js`);
  for (const folder of ["libs/machine", "libs/bus", "libs/agents", "services/fold"]) {
    write(`${folder}/index.js`);
    fs.symlinkSync(join(root, folder), join(root, "node_modules/@bestir", folder.split("/")[1]));
  }
  write("libs/core/src/b.ts", 'import type { A } from "./a.ts";');
  write(file, `import type { B } from "${specifier}";`);
  expect(await faultsIn(root, [file])).toContainEqual(expect.stringMatching(`^${rule}: `));
});
