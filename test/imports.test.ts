import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const ROOT = join(import.meta.dirname, "..");
const IMPORT = /(?:^(?:import|export) [^;"]*from |^import |\bimport\()"([^"]+)"/gm;

/** What each library may import of the others. A service may import any of them. */
const LIBRARIES = {
  protocol: [],
  core: ["protocol"],
  host: ["protocol", "core"],
  bus: ["protocol", "core", "host"],
  agents: ["protocol", "core", "host"],
  client: ["protocol", "core", "host", "bus"],
  sdk: ["protocol", "core", "client"],
};

/** The rule that an import breaks, or null. `file` is relative to the repository. */
function faultOf(file, specifier) {
  const [layer, name] = file.split("/");
  if (specifier.startsWith(".")) {
    const target = join(dirname(file), specifier);
    const inside = target.startsWith(`${layer}/${name}/`) || target === "package.json";
    return inside ? null : "a package is reached only by its name";
  }
  if (/^(@nats-io\/|nats$)/.test(specifier)) return name === "bus" ? null : "only bus knows NATS";
  if (specifier.startsWith("node:")) {
    return name === "core" || name === "protocol" ? "the rules do no I/O" : null;
  }
  const own = /^@bestir\/([^/]+)/.exec(specifier)?.[1];
  if (own === undefined) return null;
  // The scripted agent is a program of its own, and uses the fleet as any agent may.
  if (file === "libs/agents/src/scripted/in-process.ts" && own === "client") return null;
  if (layer === "libs") return LIBRARIES[name].includes(own) ? null : "libraries are layered";
  if (name === "pty-host" && (own === "bus" || own === "client")) return "pty-host knows no bus";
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

test.each([
  ["libs/core/src/a.ts", "node:fs"],
  ["libs/core/src/a.ts", "@bestir/host"],
  ["libs/client/src/a.ts", "@nats-io/kv"],
  ["services/runner/src/a.ts", "@bestir/fold"],
  ["services/runner/src/a.ts", "../../fold/src/keeper.ts"],
  ["services/pty-host/src/a.ts", "@bestir/bus"],
])("%s may not import %s", (file, specifier) => expect(faultOf(file, specifier)).not.toBe(null));
