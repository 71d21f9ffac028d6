import { isIP } from "node:net";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseDuration } from "@bestir/core";
import { AlertKind } from "@bestir/protocol";

/** What sort of value a setting takes. */
export interface Kind<Value> {
  /** Finishes the sentence "It takes ...". */
  readonly takes: string;
  /**
   * Null for a value that is not taken. A variable or flag gives text. The file gives any TOML
   * value, and the folder that it lies in.
   */
  read(given: unknown, folder?: string): Value | null;
}

/** In milliseconds. */
export const duration: Kind<number> = {
  takes: 'a duration, such as "90s", "20m" or "2h"',
  read: (given) => (typeof given === "string" ? parseDuration(given.trim()) : null),
};

export function count(least = 0, most: number = Number.MAX_SAFE_INTEGER): Kind<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
  return {
    takes: `a whole number, ${range}`,
    read(given) {
      const value = typeof given === "string" && /^\s*\d+\s*$/.test(given) ? Number(given) : given;
      const fits = typeof value === "number" && Number.isInteger(value);
      return fits && value >= least && value <= most ? value : null;
    },
  };
}

export const text: Kind<string> = {
  takes: "text in quotes",
  read: (given) => (typeof given === "string" ? given : null),
};

/** No shell reads the file, so there `~` is expanded here, and a relative path starts beside it. */
export const path: Kind<string> = {
  takes: "a path in quotes",
  read(given, folder) {
    if (typeof given !== "string" || given === "") return null;
    return folder === undefined ? given : resolve(folder, given.replace(/^~(?=\/|$)/, homedir()));
  },
};

/** A path, or a name to look for on the PATH. */
export const program: Kind<string> = {
  takes: "a program's name or path, in quotes",
  read: (given, folder) => path.read(given, String(given).includes("/") ? folder : undefined),
};

export function oneOf<const Word extends string>(...words: Word[]): Kind<Word> {
  return {
    takes: `one of: ${words.join(", ")}`,
    read: (given) => words.find((word) => word === String(given).trim().toLowerCase()) ?? null,
  };
}

/** An array in the file, or text with commas between the members. */
export const list: Kind<readonly string[]> = {
  takes: 'a list, such as ["a", "b"] in the file or a,b in a variable',
  read(given) {
    const members: unknown = typeof given === "string" ? given.split(",") : given;
    if (!Array.isArray(members) || members.some((member) => typeof member !== "string"))
      return null;
    return members.map((member: string) => member.trim()).filter((member) => member !== "");
  },
};

export const flag: Kind<boolean> = {
  takes: "true or false",
  read(given) {
    const word = String(given).trim();
    if (/^(true|yes|on|1)$/i.test(word)) return true;
    return /^(false|no|off|0)$/i.test(word) ? false : null;
  },
};

export const ipAddress: Kind<string> = {
  takes: 'an IP address, such as "127.0.0.1" or "0.0.0.0"',
  read(given) {
    const address = String(given).trim().replace("localhost", "127.0.0.1");
    return isIP(address) === 0 ? null : address;
  },
};

/** It must pass as it is in a link, a header and the name of a subprotocol. */
export const token: Kind<string> = {
  takes: "16 or more letters, digits, dashes and underscores",
  read: (given) => (typeof given === "string" && /^[\w-]{16,}$/.test(given) ? given : null),
};

export const webAddress: Kind<URL> = {
  takes: "a URL that begins with https:// or http://",
  read(given) {
    const url = typeof given === "string" ? URL.parse(given) : null;
    return url?.protocol === "https:" || url?.protocol === "http:" ? url : null;
  },
};

export const origins: Kind<readonly string[]> = {
  takes: 'a list of URLs, such as ["https://fleet.example.com"]',
  read(given) {
    const members = list.read(given)?.map((member) => webAddress.read(member)?.origin);
    return members?.every((member) => member !== undefined) ? members : null;
  },
};

export const alertKinds: Kind<readonly AlertKind[]> = {
  takes: `a list of some of: ${AlertKind.options.join(", ")}`,
  read: (given) => AlertKind.array().safeParse(list.read(given)).data ?? null,
};
