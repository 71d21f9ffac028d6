// Bundles the page into the gateway's dist/web, with its font, so that it loads nothing from outside.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const outdir = join(import.meta.dirname, "../dist/web");

await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: [
    { in: "src/main.tsx", out: "page" },
    { in: "src/page.css", out: "page" },
    "index.html",
    "icon.svg",
    "icon-alert.svg",
  ],
  entryNames: "[name]",
  outdir,
  bundle: true,
  // The diff viewer and the graph's layout are loaded when they are first shown.
  splitting: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox125", "safari17.5"],
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file" },
  logLevel: "warning",
});
// The font's licence asks to travel with it.
const licence = new URL(import.meta.resolve("@fontsource-variable/inter/LICENSE"));
copyFileSync(licence, join(outdir, "inter-licence.txt"));
