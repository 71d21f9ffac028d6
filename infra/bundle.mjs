// Bundles the service in the current folder into dist/, with its libraries and npm dependencies.
// A bundle starts far faster than a tree of modules, and agents run `bestir` at every step.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { build, transform } from "esbuild";

const { programsIn = [], commonJs } = JSON.parse(readFileSync("package.json", "utf8"));

const TARGET = { platform: "node", target: "node20.20", logLevel: "warning" };
const SHARED = {
  ...TARGET,
  outdir: "dist",
  bundle: true,
  external: ["node-pty", "@photostructure/sqlite", "fs-native-extensions"],
  loader: { ".sh": "text" },
};
// From a variable that turbo.json names, so that a cached bundle never carries another commit.
const COMMIT = { BUILD_COMMIT: JSON.stringify(process.env.BESTIR_COMMIT ?? "") };

rmSync("dist", { recursive: true, force: true });
await (commonJs === undefined ? bundleModules() : bundleCommonJs(commonJs));

function bundleModules() {
  // Each program.ts below one of `programsIn` is a further program, named for its folders: a/b gives a-b.js.
  const programs = Object.fromEntries(
    programsIn.flatMap((top) =>
      readdirSync(top, { recursive: true })
        .filter((path) => path.endsWith("/program.ts"))
        .map((path) => [dirname(path).replaceAll("/", "-"), `${top}/${path}`]),
    ),
  );
  return build({
    ...SHARED,
    entryPoints: { main: "src/main.ts", ...programs },
    splitting: true,
    format: "esm",
    // CommonJS dependencies use these two and `require`, which an ES module lacks.
    define: { ...COMMIT, __filename: "import.meta.filename", __dirname: "import.meta.dirname" },
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
  });
}

/**
 * For programs whose start or size counts most: Node's loader of ES modules, and what it loads of
 * each built-in module, take as long as Node's own start. Each entry is bundled by itself, and so
 * holds only what it uses.
 */
async function bundleCommonJs(entries) {
  mkdirSync("dist");
  writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
  for (const entry of entries) {
    // esbuild splits only ES modules, so those are made first.
    const { outputFiles } = await build({
      ...SHARED,
      entryPoints: [entry],
      splitting: true,
      format: "esm",
      define: { ...COMMIT, "import.meta.dirname": "__dirname" },
      write: false,
    });
    await Promise.all(outputFiles.map(writeAsCommonJs));
  }
}

async function writeAsCommonJs({ path, text }) {
  const { code } = await transform(text, {
    ...TARGET,
    format: "cjs",
    supported: { "dynamic-import": false },
    banner: '"use strict";',
  });
  writeFileSync(path, code, { mode: code.startsWith("#!") ? 0o755 : 0o644 });
}
