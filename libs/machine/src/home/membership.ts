import { link, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { Invitation, Refusal } from "@bestir/protocol";
import { errorCode, ifPresent, readJson, writeDurably } from "../files/files.ts";
import { newId } from "../new-id.ts";
import type { Home } from "./home.ts";

const TOKEN_PREFIX = "bestir1.";
const TOKEN = /bestir1\.([\w-]+)/;

/** Where a home that has joined a fleet keeps its invitation. */
export function membershipPath(home: Home): string {
  return join(home.root, "joined.json");
}

/** Null for a home that is a fleet's centre, or a fleet by itself. */
export function membershipOf(home: Home): Promise<Invitation | null> {
  return readJson(membershipPath(home), Invitation);
}

/** One word that a shell, a chat window and a YAML file all leave alone. */
export function joinTokenOf(invitation: Invitation): string {
  return TOKEN_PREFIX + Buffer.from(JSON.stringify(invitation)).toString("base64url");
}

/** Finds the token in what was pasted, also if a mail program has broken it into lines. */
export function invitationIn(text: string): Invitation {
  for (const candidate of [text, text.replace(/\s+/g, "")]) {
    try {
      const encoded = TOKEN.exec(candidate)?.[1] ?? "";
      return Invitation.parse(JSON.parse(Buffer.from(encoded, "base64url").toString()));
    } catch {
      // The text holds a secret, so nothing of it goes into the refusal.
    }
  }
  throw new Refusal(
    `That is no join token, or only a part of one. Copy all that \`bestir host add\` printed, from "${TOKEN_PREFIX}" on.`,
  );
}

/** Tells this home from any other that goes by the same host name. */
export async function machineIdOf(home: Home): Promise<string> {
  const path = join(home.root, "machine");
  const known = await ifPresent(readFile(path, "utf8"));
  if (known !== null) return known.trim();
  // A link fails if the name exists, so services that start together agree on one id.
  const id = newId();
  const draft = `${path}.${id}`;
  await writeDurably(draft, `${id}\n`);
  await link(draft, path).catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
  });
  await rm(draft);
  return machineIdOf(home);
}
