import { Refusal } from "@bestir/protocol";
import which from "which";

/** The path of an agent's program, on the PATH that its session has. */
export async function findProgram(
  command: string,
  npmPackage: string,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const path = await which(command, { path: env.PATH ?? "", nothrow: true });
  if (path !== null) return path;
  throw new Refusal(
    `There is no \`${command}\` on the PATH that Bestir was started with. Install it (npm install -g ${npmPackage}), then run \`bestir down\` and try again.`,
  );
}
