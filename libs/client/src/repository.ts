// A repository's `.bestir.toml`: proposing one, and trusting it.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { proposeDefaults } from "@bestir/core";
import { Git, ownCheckoutOf } from "@bestir/git";
import { errorCode, wholePath } from "@bestir/machine";
import { Refusal, type RepositoryDefaults } from "@bestir/protocol";
import { REPOSITORY_FILE, repositoryFileText, trustRepository } from "@bestir/settings";
import type { Connection } from "./connection.ts";

export interface RepositoryOptions {
  /** A folder in the repository. By default, the current one. */
  readonly cwd?: string | undefined;
}

export async function init(
  connection: Connection,
  options: RepositoryOptions,
): Promise<{ path: string; text: string }> {
  const checkout = await checkoutFor(connection, options, "init");
  const read = (name: string): Promise<string> =>
    readFile(join(checkout, name), "utf8").catch(() => "");
  const text = repositoryFileText(
    proposeDefaults({
      files: await readdir(checkout),
      packageJson: await read("package.json"),
      makefile: await read("Makefile"),
      branch: await new Git(checkout, connection.env).branch(),
    }),
  );
  const path = join(checkout, REPOSITORY_FILE);
  await writeFile(path, text, { flag: "wx" }).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
    throw new Refusal(`${path} is there already. Edit it, then run \`bestir trust\`.`);
  });
  return { path, text };
}

export async function trust(
  connection: Connection,
  options: RepositoryOptions,
): Promise<{ path: string; settings: RepositoryDefaults }> {
  const checkout = await checkoutFor(connection, options, "trust");
  return {
    path: join(checkout, REPOSITORY_FILE),
    settings: await trustRepository(connection.home, checkout),
  };
}

async function checkoutFor(
  connection: Connection,
  { cwd = "." }: RepositoryOptions,
  command: string,
): Promise<string> {
  if ((await connection.caller()) !== null) {
    throw new Refusal(
      `Only a person may ${command} a repository's settings. Ask the user to run this.`,
    );
  }
  const checkout = await ownCheckoutOf(wholePath(cwd), connection.env);
  if (checkout !== null) return checkout;
  throw new Refusal(`${wholePath(cwd)} is in no git repository. Run \`bestir ${command}\` in one.`);
}
