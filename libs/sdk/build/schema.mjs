// Writes dist/schema.json from the zod schemas.
import { writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: ["src/wire-schema.ts"],
  bundle: true,
  format: "esm",
  write: false,
});
const source = Buffer.from(outputFiles[0].contents).toString("base64");
const { wireSchema } = await import(`data:text/javascript;base64,${source}`).catch((error) => {
  // The stack trace would quote the whole of that address.
  throw new Error(`The protocol cannot be loaded: ${error.message}`);
});
writeFileSync("dist/schema.json", `${JSON.stringify(wireSchema(), null, 2)}\n`);
