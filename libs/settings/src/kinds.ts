import { homedir } from "node:os";
import { resolve } from "node:path";
import { parseDuration } from "@bestir/core";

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

export interface Declaration {
  /** Its name in the settings file. */
  readonly key: string;
  readonly variable: string;
  readonly kind: Kind<unknown>;
  /** Spelt as in a variable. With null, the setting's value is null until somebody sets it. */
  readonly default: string | null;
  readonly about: string;
  /** A secret's value is never printed, in an error either. */
  readonly secret?: true;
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
