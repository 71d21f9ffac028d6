// A user's program, compiled against the installed package. Each marked line must be an error,
// which it would not be if a type had decayed to `any`.
import { type Client, connect, Refusal, type SessionStatus, Unavailable } from "bestir";

const bestir: Client = await connect({ start: false });
try {
  const { id } = await bestir.run({ agent: "exec", prompt: "echo typed" });
  const session = await bestir.wait(id, { signal: AbortSignal.timeout(120_000) });
  const status: SessionStatus = session.status;
  console.log(status, session.outcome?.text);
  for await (const event of bestir.events({ follow: false })) event.seq satisfies number;
} catch (error) {
  if (!(error instanceof Refusal || error instanceof Unavailable)) throw error;
  console.log(error.name, error.message);
} finally {
  await bestir.close();
}

export async function mistakes(): Promise<void> {
  // @ts-expect-error: a run needs its prompt
  await bestir.run({});
  // @ts-expect-error: there is no such kind
  await bestir.report("finished", "");
  // @ts-expect-error: a session may have no outcome yet
  (await bestir.show("lead")).outcome.text;
  // @ts-expect-error: a status is not any string
  (await bestir.list())[0]?.status === "running";
  // @ts-expect-error: this is not promised
  bestir.home;
}
