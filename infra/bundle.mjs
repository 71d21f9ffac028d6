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
  external: ["node-pty"],
  loader: { ".sh": "text" },
  // CommonJS dependencies use these three, which an ES module lacks.
  define: { __filename: "import.meta.filename", __dirname: "import.meta.dirname" },
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  logLevel: "warning",
});
