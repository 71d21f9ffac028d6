import { createHash, randomBytes } from "node:crypto";
import { ID_LENGTH, idFromBytes } from "@bestir/protocol";

export function newId(): string {
  return idFromBytes(randomBytes(ID_LENGTH));
}

/** The same id for the same parts, so that doing a thing twice names it once. */
export function derivedId(...parts: (string | null)[]): string {
  return idFromBytes(createHash("sha256").update(JSON.stringify(parts)).digest());
}
