import { createInterface } from "node:readline/promises";
import { Bus, joinedAddress } from "@bestir/bus";
import { BUS_SERVICES, runningServices, setKeptUp, stopServices } from "@bestir/client";
import {
  Home,
  invitationIn,
  isPresent,
  machineIdOf,
  membershipOf,
  membershipPath,
  writeJson,
} from "@bestir/machine";
import { type Invitation, Refusal, Unavailable } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { startStack } from "@bestir/stack";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { readText } from "../read-text.ts";

const TOKEN_SIZE_MAX_BYTES = 64 * 1024;

interface JoinFlags extends OutputFlags {
  readonly file?: string;
  readonly start: boolean;
}

export async function join(argument: string | undefined, flags: JoinFlags): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  const invitation = invitationIn(await tokenText(argument, flags.file));
  const { host, servers } = invitation;
  const earlier = await membershipOf(home);
  await refuseUsedHome(home, earlier, host);
  await home.create();
  if (flags.start) await takeName(home, invitation);

  await home.setHostName(host);
  await writeJson(membershipPath(home), invitation);
  // What runs under an earlier token of this host makes way.
  if (flags.start && earlier?.key !== invitation.key) {
    await setKeptUp(home, false);
    await stopServices(home, BUS_SERVICES);
  }
  if (flags.start) await startStack({ home, env, progress: tell });
  print(flags, { host, servers, services: await runningServices(home) }, () =>
    flags.start
      ? `This machine is host ${host}. \`bestir run --host ${host}\` at the centre gives it work.`
      : `This machine is host ${host} from its next \`bestir up\`.`,
  );
}

/** Pasting keeps the token out of the shell's history and the list of processes. */
async function tokenText(argument: string | undefined, file: string | undefined): Promise<string> {
  const source = { what: "token", file, limitBytes: TOKEN_SIZE_MAX_BYTES };
  const piped = file === undefined && !process.stdin.isTTY ? "-" : undefined;
  const given = await readText({ ...source, argument: argument ?? piped });
  if (given === "") throw new UsageError("Give the token that `bestir host add` printed.");
  if (given !== undefined) return given;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return lines.question("Token: ").finally(() => lines.close());
}

/** A home's terminals, spool and sessions belong to one fleet and one name. */
async function refuseUsedHome(home: Home, earlier: Invitation | null, host: string): Promise<void> {
  if (readSetting(process.env, "natsUrl") !== null) {
    throw new Refusal("BESTIR_NATS_URL is set, and the token names its own bus. Unset it.");
  }
  const used = earlier === null && (await isPresent(home.provisioned));
  if (!used && (earlier === null || earlier.host === host)) return;
  const is = earlier === null ? "holds a fleet of its own" : `is host ${earlier.host}`;
  throw new Refusal(
    `${home.root} ${is}. Set BESTIR_HOME to a new folder, or run \`bestir down --all\` and move this one away.`,
  );
}

/** Before anything is kept, so that a wrong token or a name that is taken leaves no trace. */
async function takeName(home: Home, invitation: Invitation): Promise<void> {
  try {
    const bus = await Bus.connect(joinedAddress(invitation), "bestir");
    await bus.stores.enrol(invitation.host, await machineIdOf(home)).finally(() => bus.close());
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    throw new Refusal(
      `Cannot join: ${error.message}. Check that the centre is up, and that this machine can reach that address.`,
    );
  }
}
