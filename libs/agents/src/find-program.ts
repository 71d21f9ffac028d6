import type { HostedCli } from "@bestir/catalog";
import { Refusal } from "@bestir/protocol";
import which from "which";

/** The path of an agent's program, on the PATH that its session has. */
export async function findProgram(
  { program, npmPackage }: HostedCli,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const path = await which(program, { path: env.PATH ?? "", nothrow: true });
  if (path !== null) return path;
  throw new Refusal(
    `There is no \`${program}\` on the session's PATH. Install it (npm install -g ${npmPackage}), and try again from a shell that finds it.`,
  );
}
