// Bundles the service in the current folder into dist/, with its libraries and npm dependencies.
// A bundle starts far faster than a tree of modules, and agents run `bestir` at every step.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { build } from "esbuild";

// Each program.ts below `programsIn` is a further program, named for its folders: a/b gives a-b.js.
const { programsIn } = JSON.parse(readFileSync("package.json", "utf8"));
const programs = Object.fromEntries(
  (programsIn === undefined ? [] : readdirSync(programsIn, { recursive: true }))
    .filter((path) => path.endsWith("/program.ts"))
    .map((path) => [dirname(path).replaceAll("/", "-"), `${programsIn}/${path}`]),
);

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
