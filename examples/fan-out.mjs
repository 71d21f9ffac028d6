// Gives one task to an agent in each of several folders, and prints each result as it comes.
//
//   node fan-out.mjs "Update the changelog." api web docs
//   node fan-out.mjs --agent exec --minutes 5 "npm test" packages/*
//
// It exits 0 if every one was done. At the deadline, or at Ctrl-C, it aborts those still at work.
import { parseArgs } from "node:util";
import { connect, Refusal } from "bestir";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { agent: { type: "string" }, minutes: { type: "string", default: "30" } },
});
const [prompt, ...folders] = positionals;
const minutes = Number(values.minutes);
if (folders.length === 0 || !(minutes > 0)) {
  console.error("Usage: fan-out.mjs [--agent AGENT] [--minutes N] PROMPT FOLDER...");
  process.exit(2);
}

const stop = new AbortController();
process.once("SIGINT", () => stop.abort());
setTimeout(() => stop.abort(), minutes * 60_000).unref();

const bestir = await connect();

async function workIn(cwd) {
  const { id } = await bestir.run({ agent: values.agent, prompt, cwd });
  try {
    return (await bestir.wait(id, { signal: stop.signal })).outcome;
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    // The signal ended only the waiting. The work goes on until it is aborted too.
    await bestir.abort(id, { cascade: true });
    return (await bestir.wait(id)).outcome;
  }
}

try {
  await Promise.all(
    folders.map(async (folder) => {
      const { kind, text } = await workIn(folder).catch((error) => {
        if (error instanceof Refusal) return { kind: "refused", text: error.message };
        throw error;
      });
      console.log(`${folder}: ${kind}: ${JSON.stringify(text)}`);
      if (kind !== "done") process.exitCode = 1;
    }),
  );
} finally {
  await bestir.close();
}
