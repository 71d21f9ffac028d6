// Bundles the service in the current folder into dist/, with its libraries and npm dependencies.
// A bundle starts far faster than a tree of modules, and agents run `bestir` at every step.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { programs = {} } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { main: "src/main.ts", ...programs },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.20",
  external: ["node-pty", "@photostructure/sqlite"],
  loader: { ".sh": "text" },
  define: {
    // From a variable that turbo.json names, so that a cached bundle never carries another commit.
    BUILD_COMMIT: JSON.stringify(process.env.BESTIR_COMMIT ?? ""),
    // CommonJS dependencies use these two and `require`, which an ES module lacks.
    __filename: "import.meta.filename",
    __dirname: "import.meta.dirname",
  },
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
});
