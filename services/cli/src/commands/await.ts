import {
  messageOf,
  WAIT_KIND_NAMES,
  WAIT_KINDS,
  type WaitKindName,
  type WaitRequest,
  waitForm,
} from "@bestir/protocol";
import { parseDuration } from "@bestir/settings";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const USAGE = `Await one of: ${WAIT_KIND_NAMES.map(waitForm).join(", ")}.`;

export async function arm(
  kind: WaitKindName | undefined,
  value: string | undefined,
  flags: OutputFlags & { all?: boolean; timeout?: number; key?: string },
): Promise<void> {
  if ((kind === undefined) !== Boolean(flags.all)) throw new UsageError(USAGE);
  const on = requestFor(kind ?? "children", value);
  const wait = await withClient((client) => client.await(on, flags.timeout, { key: flags.key }));
  print(flags, wait, ({ description, deadline }) => {
    const latest = new Date(deadline).toISOString();
    return `Waiting for ${description}. End your turn: you will be woken, by ${latest} at the latest.`;
  });
}

function requestFor(name: WaitKindName, value: string | undefined): WaitRequest {
  const kind = WAIT_KINDS[name];
  if (kind.value !== undefined && !value) throw new UsageError(USAGE);
  if (kind.value === undefined && value !== undefined) {
    throw new UsageError(`await ${name} takes no value: it wakes you when ${kind.help}.`);
  }
  try {
    return kind.parse({ value: value ?? "", cwd: ".", parseDuration });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
