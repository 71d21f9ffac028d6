// Writes types/main.d.ts: the types that src/main.ts leads to, in one file that needs only zod.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";

const emitted = mkdtempSync(join(tmpdir(), "bestir-declarations-"));

const workspace = {
  name: "workspace",
  resolveId(id, importer) {
    const library = /^@bestir\/([^/]+)$/.exec(id)?.[1];
    if (library !== undefined) return join(emitted, "libs", library, "src", "index.d.ts");
    if (id.startsWith(".")) return join(importer, "..", id.replace(/\.ts$/, ".d.ts"));
    return importer === undefined ? null : { id, external: true };
  },
  // `connect` makes every object, from parts that are nobody else's business.
  load: (path) =>
    readFileSync(path, "utf8").replace(
      /^ {4}constructor\([\s\S]*?\);$/gm,
      "    private constructor();",
    ),
};

try {
  execFileSync("tsc", ["--project", "build", "--outDir", emitted], { stdio: "inherit" });
  await build({
    input: join(emitted, "libs", "sdk", "src", "main.d.ts"),
    cwd: emitted,
    plugins: [workspace, dts({ dtsInput: true, tsconfig: false })],
    treeshake: { moduleSideEffects: false },
    experimental: { attachDebugInfo: "none" },
    output: { file: join(process.cwd(), "types", "main.d.ts") },
  });
} finally {
  rmSync(emitted, { recursive: true });
}
