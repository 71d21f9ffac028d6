import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const IMPORT = /(?:^(?:import|export) [^;"]*from |^import |\b(?:import|require)\(\s*)"([^"]+)"/gm;

/** What each library may import of the others. A service may import any of them. */
const LIBRARIES = {
  protocol: [],
  core: ["protocol"],
  machine: ["protocol", "core"],
  settings: ["protocol", "core", "machine"],
  runtime: ["protocol", "core", "machine", "settings"],
  git: ["protocol", "core", "machine", "runtime"],
  bus: ["protocol", "core", "machine", "settings", "runtime"],
  agents: ["protocol", "core", "machine", "settings", "runtime"],
  client: ["protocol", "core", "machine", "settings", "runtime", "git", "bus"],
  sdk: ["protocol", "core", "client"],
};

/** The npm packages that the rules may use. None of them does I/O. */
const PURE = ["zod", "croner", "fast-deep-equal", "unbash"];
/** Any other library leads to NATS, if only by way of another. */
const FOR_PTY_HOST = ["protocol", "core", "machine", "settings", "runtime"];
/** What sets up, mends or joins the bus itself. The rest of a surface goes through the client. */
const BUS_KEEPERS = [
  /^services\/cli\/src\/(backup|doctor|nats-binary|stack)\//,
  /^services\/cli\/src\/commands\/(backup|bus|host|join|restore)\.ts$/,
  /^services\/gateway\/src\/service\.ts$/,
];

/** The rule that an import breaks, or null. `file` is relative to the repository. */
function faultOf(file, specifier) {
  const [layer, name] = file.split("/");
  if (specifier.startsWith(".")) {
    const target = join(dirname(file), specifier);
    const inside = target.startsWith(`${layer}/${name}/`) || target === "package.json";
    return inside ? null : "a package is reached only by its name";
  }
  if (/^(@nats-io\/|nats$)/.test(specifier)) return name === "bus" ? null : "only bus knows NATS";
  const own = /^@bestir\/([^/]+)/.exec(specifier)?.[1];
  if (own === undefined) {
    if (name !== "core" && name !== "protocol") return null;
    return PURE.includes(specifier.split("/")[0]) ? null : "the rules do no I/O";
  }
  // The scripted agent is a program of its own, and uses the fleet as any agent may.
  if (file === "libs/agents/src/scripted/in-process.ts" && own === "client") return null;
  if (layer === "libs") return LIBRARIES[name].includes(own) ? null : "libraries are layered";
  if (name === "pty-host" && !FOR_PTY_HOST.includes(own)) return "pty-host knows no bus";
  if (own === "bus" && (name === "cli" || name === "gateway")) {
    return BUS_KEEPERS.some((path) => path.test(file)) ? null : "a surface uses the client";
  }
  return own in LIBRARIES || name === "cli" ? null : "only cli imports a service";
}

function sourceFiles() {
  return ["libs", "services"]
    .flatMap((layer) => fs.readdirSync(join(ROOT, layer)).map((name) => join(ROOT, layer, name)))
    .flatMap((folder) => [join(folder, "src"), join(folder, "web", "src")])
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) =>
      fs.readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
    )
    .filter((path) => /(?<!\.test|\.testlib)\.tsx?$/.test(path))
    .map((path) => relative(ROOT, path));
}

test("the source keeps to the import rules", () => {
  const imports = sourceFiles().flatMap((file) =>
    [...fs.readFileSync(join(ROOT, file), "utf8").matchAll(IMPORT)].map(([, name]) => [file, name]),
  );
  expect(imports).toContainEqual(["libs/bus/src/bucket.ts", "@nats-io/kv"]);
  const faults = imports.map(([file, name]) => [file, name, faultOf(file, name)]);
  expect(faults.filter(([, , fault]) => fault !== null)).toEqual([]);
});

test.each(["core"])("%s is compiled without Node's types", (name) => {
  const config = JSON.parse(fs.readFileSync(join(ROOT, "libs", name, "tsconfig.json"), "utf8"));
  expect(config.compilerOptions.types).toEqual([]);
});

test.each([
  ["libs/core/src/a.ts", "fs"],
  ["libs/core/src/a.ts", "pino"],
  ["libs/core/src/a.ts", "node:fs"],
  ["libs/core/src/a.ts", "@bestir/machine"],
  ["libs/client/src/a.ts", "@nats-io/kv"],
  ["services/runner/src/a.ts", "@bestir/fold"],
  ["services/runner/src/a.ts", "../../fold/src/keeper.ts"],
  ["services/pty-host/src/a.ts", "@bestir/bus"],
  ["services/pty-host/src/a.ts", "@bestir/agents"],
  ["services/cli/src/commands/run.ts", "@bestir/bus"],
  ["services/cli/src/mcp/tools.ts", "@bestir/bus"],
  ["services/gateway/src/api/fleet.ts", "@bestir/bus"],
])("%s may not import %s", (file, specifier) => expect(faultOf(file, specifier)).not.toBe(null));
