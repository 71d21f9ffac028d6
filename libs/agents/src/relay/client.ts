import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { HOSTED_CLIS } from "@bestir/catalog";
import { Home, newId } from "@bestir/machine";
import { messageOf, Refusal } from "@bestir/protocol";
import { COMMAND_TIMEOUT_MS, RELAYED_VARIABLE, relayPaths, TEXT_SIZE_MAX_BYTES } from "./layout.ts";

export { RELAYED_VARIABLE };

/** A sandbox shuts out the bus even if the home is open. */
const SANDBOX_MARKERS = HOSTED_CLIS.flatMap((cli) => cli.sandboxMarkers ?? []);
const POLL_MS = 20;
/** The server ends a command at its timeout, so after this it is the server that has gone. */
const REPLY_WAIT_MAX_MS = COMMAND_TIMEOUT_MS + 30_000;

/** The folder of the relay that this process has to use, or null if it can reach Bestir itself. */
export function findRelay(env: NodeJS.ProcessEnv): string | null {
  const folder = env.BESTIR_RELAY || env.BESTIR_MAILBOX;
  if (!folder || env[RELAYED_VARIABLE] || !fs.existsSync(relayPaths(folder).requests)) return null;
  const home = resolve(folder, "../..");
  if (env.BESTIR_HOME && Home.of(env).root !== home) return null;
  // An agent may be set to withhold variables from its commands. The server has them all.
  const isCutOff = !env.BESTIR_CREDENTIAL || SANDBOX_MARKERS.some((name) => env[name]);
  return isCutOff || !isWritable(home) ? folder : null;
}

/**
 * Has the relay run `bestir` with `args`. Prints what that printed, and gives its exit code.
 * `backlog` is the file that the arguments name, if they are those of `plan`.
 */
export async function runByRelay(
  folder: string,
  args: readonly string[],
  backlog: string | undefined,
): Promise<number> {
  const { requests, replies, bell } = relayPaths(folder);
  const { words, input } = await withInput(args, backlog);
  const id = newId();
  const [request, reply] = [join(requests, id), join(replies, id)];
  const header = [process.cwd(), words.length, ...words, ""].join("\0");
  if (!isWritable(requests)) {
    throw new Refusal(
      "This sandbox is read-only, so Bestir is out of reach. Ask to run the command outside it. To report, you can also open your final message with DONE:, FAILED: or BLOCKED:.",
    );
  }
  fs.writeFileSync(request, Buffer.concat([Buffer.from(header), input]));
  fs.renameSync(request, `${request}.ready`);

  const deadline = performance.now() + REPLY_WAIT_MAX_MS;
  while (!fs.existsSync(`${reply}.code`)) {
    if (performance.now() > deadline) {
      fs.rmSync(`${request}.ready`, { force: true });
      throw new Refusal(
        "No answer came from outside the sandbox. Ask to run the command outside it.",
      );
    }
    if (fs.existsSync(`${request}.ready`)) ring(bell);
    await sleep(POLL_MS);
  }
  process.stdout.write(fs.readFileSync(`${reply}.out`));
  process.stderr.write(fs.readFileSync(`${reply}.err`));
  return Number(fs.readFileSync(`${reply}.code`, "utf8"));
}

/** A `--file` or a backlog is read in here and sent as input, so the sandbox decides what may be read. */
async function withInput(
  args: readonly string[],
  backlog: string | undefined,
): Promise<{ words: string[]; input: Buffer }> {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const words = args.flatMap((word, index) =>
    index < end && word.startsWith("--file=") ? ["--file", word.slice("--file=".length)] : word,
  );
  const flag = words.findIndex((word) => word === "--file" || word === "--");
  const [file = backlog ?? "-"] = words[flag] === "--file" ? words.splice(flag + 1, 1, "-") : [];
  if (file === "-" || file === "/dev/stdin") {
    const isPiped = words.includes("-") || file === backlog;
    return { words, input: isPiped ? await buffer(process.stdin) : Buffer.alloc(0) };
  }
  const input = await buffer(fs.createReadStream(file, { end: TEXT_SIZE_MAX_BYTES })).catch(
    (error: unknown) => {
      throw new Refusal(`Cannot read ${file}: ${messageOf(error)}. Name a text file.`);
    },
  );
  return { words, input };
}

/** Opening the FIFO starts a server that sleeps until it is needed. */
function ring(bell: string): void {
  try {
    fs.closeSync(fs.openSync(bell, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
  } catch {
    // Nothing is waiting at the bell, so the server is running already.
  }
}

function isWritable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
