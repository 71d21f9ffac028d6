// Reads a backlog: which lines are flags, what they mean, and in what order the tasks can run.
import {
  type Exits,
  NAME_LENGTH_MAX,
  PLAN_TASKS_MAX,
  parseCheck,
  RETRIES_MAX,
  Refusal,
  type RouterRequest,
} from "@bestir/protocol";
import { distance } from "fastest-levenshtein";
import { commandsIn } from "../awareness/shell-words.ts";
import { isNowhere } from "../landing/gate.ts";
import { parseDollars, parseDuration, parseTokens } from "../quantities.ts";
import { oneLine } from "../text.ts";
import { type Line, outlineOf, type Section } from "./backlog-text.ts";

type TaskKind = RouterRequest<"plan">["kinds"][number];

/** What the `key: value` lines stand for: the flags of `bestir run`. */
export interface TaskFlags
  extends Partial<Exits & Omit<TaskKind, "worktree" | "land" | "grant" | "exits" | "environment">> {
  worktree?: boolean;
  base?: string;
  land?: string;
  maxDepth?: number;
  maxChildren?: number;
  maxSessions?: number;
  env?: string[];
  after?: string[];
  parallel?: number;
}

export interface BacklogTask {
  readonly name: string;
  readonly line: number;
  readonly prompt: string;
  /** Tasks of the file, by their names, or else sessions of the fleet. */
  readonly after: string[];
  readonly flags: Omit<TaskFlags, "after" | "parallel">;
}

export interface ParsedBacklog {
  readonly title: string | null;
  /** The text that goes to every task. */
  readonly shared: string;
  readonly parallel: number | undefined;
  /** In the order of the file, but each after those that it needs. */
  readonly tasks: BacklogTask[];
}

interface Key {
  readonly takes: string;
  /** Null for a value that it does not take. */
  read(value: string): TaskFlags | null;
}

function key<Field extends keyof TaskFlags>(
  field: Field,
  takes: string,
  read: (value: string) => TaskFlags[Field] | null,
): Key {
  return {
    takes,
    read(text) {
      const value = text === "" ? null : read(text);
      return value === null ? null : { [field]: value };
    },
  };
}

const word = (text: string): string | null => (/\s/.test(text) ? null : text);
const wholeFrom = (min: number, max: number) => (text: string) =>
  /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : null;
const count = (field: keyof TaskFlags): Key => key(field, "a whole number", wholeFrom(0, 1e9));
const span = (field: keyof Exits): Key => key(field, "a duration like 20m or 2h", parseDuration);
const yesOrNo = (field: "worktree" | "pr" | "autoMerge"): Key =>
  key(field, "yes or no", (text) =>
    /^(yes|true)$/i.test(text) ? true : /^(no|false)$/i.test(text) ? false : null,
  );

const KEYS: Record<string, Key> = {
  after: key("after", "names of tasks, with commas between them", (text) => [text]),
  agent: key("agent", "the name of an agent or a profile", word),
  args: key("args", "the agent's arguments, as in a shell", argumentsIn),
  base: key("base", "a branch, a tag or a commit", word),
  check: key("checks", "a check, like cmd:npm test", (text) => parseCheck(text) && [text]),
  cwd: key("cwd", "a folder", (text) => text),
  env: key("env", "NAME=VALUE", (text) => (/^[A-Za-z_]\w*=/.test(text) ? [text] : null)),
  land: key("land", "a branch, like main or origin/main, or none", word),
  parallel: key("parallel", "a number from 1 up", wholeFrom(1, PLAN_TASKS_MAX)),
  retries: key("retries", `a number up to ${RETRIES_MAX}`, wholeFrom(0, RETRIES_MAX)),
  setup: key("setup", "a shell command", (text) => text),
  worktree: yesOrNo("worktree"),
  pr: yesOrNo("pr"),
  "auto-merge": yesOrNo("autoMerge"),
  "check-retries": count("checkRetries"),
  "idle-limit": span("idleMs"),
  "blocked-grace": span("blockedMs"),
  "max-lifetime": span("lifetimeMs"),
  "max-nudges": count("nudges"),
  "max-revivals": count("revivals"),
  "max-tokens": key("maxTokens", "a number, like 500k or 20m", parseTokens),
  "max-cost": key("maxCostUsd", "dollars, like 5 or 0.50", parseDollars),
  "permission-timeout": span("permissionMs"),
  "max-depth": count("maxDepth"),
  "max-children": count("maxChildren"),
  "max-sessions": count("maxSessions"),
};
const SYNONYMS: Record<string, string> = {
  automerge: "auto-merge",
  "pull-request": "pr",
  checks: "check",
  depends: "after",
  "depends-on": "after",
};
/** If one of these passed for text, work would run too soon, unchecked or by the wrong agent. */
const NEVER_PROSE = ["after", "agent", "check", "land", "pr", "auto-merge"];
/** Flags of `run` that a task cannot have, and that must not pass for its prompt. */
const NOT_FOR_TASKS = ["name", "host", "label", "parent", "key", "supersedes", "allow-host"];
/** `key: value`, also as a bullet or with the key in bold. */
const FLAG_LINE =
  /^\s*(?:[-*+]\s+)?[*_`]*([A-Za-z][\w-]*?(?: on| merge| request)?)[*_`]*\s*[:：](?:\*\*|__)?\s*(.*?)\s*$/;

/** `source` names the file in each message. `given` are defaults that come before the file's own. */
export function parseBacklog(text: string, source: string, given: TaskFlags = {}): ParsedBacklog {
  const fault = ({ number }: Pick<Line, "number">, cause: string): Refusal =>
    new Refusal(`${source}, line ${number}: ${cause}`);
  const { title, shared, sections } = outlineOf(text);
  const open = sections.filter(({ isFinished }) => !isFinished);
  if (sections.length === 0) {
    throw new Refusal(`${source} has no tasks. Give each a "## name" heading, or write a list.`);
  }
  const excess = open[PLAN_TASKS_MAX];
  if (excess)
    throw fault(excess.title, `a plan has ${PLAN_TASKS_MAX} tasks at most. Split the file.`);

  const names = new Map<string, Section>();
  for (const section of [...sections.filter(({ isFinished }) => isFinished), ...open]) {
    const name = nameOf(section).toLowerCase();
    const earlier = names.get(name);
    if (name === "")
      throw fault(section.title, "this task has no name. Give it one, or remove it.");
    if (earlier?.isFinished === false) {
      throw fault(
        section.title,
        `line ${earlier.title.number} has a task of this name. Rename one.`,
      );
    }
    names.set(name, section);
  }
  const namesTask = (list: string): boolean =>
    namesIn(list, names).some((name) => names.has(name.toLowerCase()));
  const top = takeFlags(shared, "anywhere", fault, namesTask);
  const { parallel, ...defaults } = joined(top.flags, given);
  const tasks = open.map((section): BacklogTask => {
    const { spelt, name: flag, read } = flagIn(section.title);
    if (section.kind === "item" && read && !["after", "args", "cwd", "setup"].includes(flag)) {
      throw fault(
        section.title,
        `as an item of the list, "${spelt}:" would be a task. Remove its bullet, or indent it under its task.`,
      );
    }
    const own = takeFlags(section.body, "at the start", fault, namesTask);
    if (own.flags.parallel !== undefined) {
      throw fault(section.title, "parallel is for the whole plan. Move it above the first task.");
    }
    const { after = [], ...flags } = joined(defaults, own.flags);
    const name = nameOf(section);
    const isWhole = section.kind === "heading" && name === section.title.text && own.text !== "";
    const prompt = isWhole ? own.text : `${section.title.text}\n${own.text}`.trim();
    const needs = after.flatMap((list) => namesIn(list, names));
    return { name, line: section.title.number, prompt, after: [...new Set(needs)], flags };
  });
  return { title, shared: top.text, parallel, tasks: inOrder(tasks, fault) };
}

type Fault = (line: Pick<Line, "number">, cause: string) => Refusal;

/** A long title is cut, and marked so that two which begin alike stay apart. */
function nameOf({ title }: Section): string {
  const whole = oneLine(title.text, Number.MAX_SAFE_INTEGER);
  if (whole.length <= NAME_LENGTH_MAX) return whole;
  const sum = [...whole].reduce(
    (hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 1_679_609,
    0,
  );
  return `${oneLine(whole, NAME_LENGTH_MAX - 5)} ${sum.toString(36)}`;
}

/** Lists add up, and any other value replaces the one before. */
function joined(earlier: TaskFlags, later: TaskFlags): TaskFlags {
  const lists = (["after", "checks", "env"] as const).flatMap((field) => {
    const both = [...(earlier[field] ?? []), ...(later[field] ?? [])];
    return both.length === 0 ? [] : [[field, both] as const];
  });
  // To ask for a pull request is to ask to land, whatever the default was.
  const { land, ...rest } = earlier;
  const kept = (later.pr ?? later.autoMerge) && isNowhere(land) ? rest : earlier;
  return { ...kept, ...later, ...Object.fromEntries(lists) };
}

/** How a line reads as a flag. `spelt` is empty if it has not even the form of one. */
function flagIn({ text, isCode }: Line): {
  spelt: string;
  name: string;
  known: Key | undefined;
  read: TaskFlags | null | undefined;
} {
  const [, spelt = "", given = ""] = (!isCode && FLAG_LINE.exec(text)) || [];
  const lower = spelt.toLowerCase().replace(/[_ ]/g, "-");
  const name = Object.hasOwn(SYNONYMS, lower) ? (SYNONYMS[lower] as string) : lower;
  const known = Object.hasOwn(KEYS, name) ? KEYS[name] : undefined;
  const read = known?.read(/^(?:`([^`]*)`|"([^"]*)")$/.exec(given)?.slice(1).join("") ?? given);
  return { spelt, name, known, read };
}

function takeFlags(
  lines: readonly Line[],
  where: "anywhere" | "at the start",
  fault: Fault,
  namesTask: (list: string) => boolean,
): { flags: TaskFlags; text: string } {
  let flags: TaskFlags = {};
  const prose: string[] = [];
  for (const line of lines) {
    const { spelt, name, known, read } = flagIn(line);
    const isCapitalised = spelt !== spelt.toLowerCase();
    if (where === "at the start" && prose.length > 0) {
      // "After:" also pairs with "Before:" in prose.
      const isProse = isCapitalised && read?.after?.some((list) => !namesTask(list));
      if (read && !isProse && NEVER_PROSE.includes(name)) {
        throw fault(
          line,
          `"${spelt}:" comes after the task's text has begun. Move it to the start, or reword it.`,
        );
      }
    } else if (read && isCapitalised && ["setup", "args", "cwd"].includes(name)) {
      throw fault(
        line,
        `"${spelt}:" could be a flag or a sentence. Write "${name}:" for the flag, or reword it.`,
      );
    } else if (read) {
      flags = joined(flags, read);
      continue;
    } else if (known && (!isCapitalised || name === "check" || name === "land")) {
      throw fault(line, `"${spelt}:" takes ${known.takes}. Correct it, or reword it.`);
    } else if (spelt !== "" && !isCapitalised) {
      refuseNearMiss(name, (cause) => fault(line, cause));
    } else {
      const meant = flagIn({ ...line, text: line.text.replace(/^([^=:]*)=/, "$1:") });
      if (meant.read && NEVER_PROSE.includes(meant.name) && meant.spelt === meant.name)
        throw fault(line, `write "${meant.name}:" in place of "${meant.name} =".`);
    }
    if (prose.length > 0 || line.text.trim() !== "") prose.push(line.text);
  }
  return { flags, text: prose.join("\n").trimEnd() };
}

/** A word with a colon may well begin a prompt, as in "fix: the parser". A slip for a key may not. */
function refuseNearMiss(name: string, fault: (cause: string) => Refusal): void {
  if (NOT_FOR_TASKS.includes(name))
    throw fault(`a task takes no "${name}:". Remove it, or reword it.`);
  const letters = (text: string): string => [...text].sort().join("");
  const meant = Object.keys(KEYS).find(
    (known) =>
      letters(known) === letters(name) ||
      (known.length > 4 && distance(known, name) <= (known.length > 7 ? 2 : 1)),
  );
  if (meant !== undefined) throw fault(`there is no "${name}:". Write "${meant}:", or reword it.`);
}

function argumentsIn(text: string): string[] | null {
  const [words, ...more] = commandsIn(`agent ${text}`);
  const isPlain = more.length === 0 && words?.every(({ literal }) => literal);
  return isPlain && words ? words.slice(1).map(({ value }) => value) : null;
}

/** A name may hold commas or spaces itself. A task that is ticked is waited for no longer. */
function namesIn(list: string, sections: ReadonlyMap<string, Section>): string[] {
  const bare = (name: string): string => name.trim().replace(/^[[`"'“‘#]+|[\]`"'”’]+$/g, "");
  const find = (name: string): Section | undefined =>
    sections.get(name.trim().toLowerCase()) ?? sections.get(bare(name).toLowerCase());
  return (find(list) ? [list] : list.split(/[,;]/))
    .flatMap((piece) => {
      const words = piece.trim().split(/\s+(?:and\s+)?/);
      return !find(piece) && words.every(find) ? words : [piece];
    })
    .flatMap((name) => {
      const section = find(name);
      if (section === undefined) return /^(none|-|)$/i.test(bare(name)) ? [] : bare(name);
      return section.isFinished ? [] : nameOf(section);
    });
}

function inOrder(tasks: readonly BacklogTask[], fault: Fault): BacklogTask[] {
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const ordered = new Set<BacklogTask>();
  const path: BacklogTask[] = [];
  const visit = (task: BacklogTask | undefined): void => {
    if (task === undefined || ordered.has(task)) return;
    if (path.includes(task)) {
      const circle = [...path.slice(path.indexOf(task)), task].map(({ name }) => name);
      const shown = oneLine(circle.join(" after "), 300);
      throw fault(
        { number: task.line },
        `these tasks wait for each other: ${shown}. Remove one "after:".`,
      );
    }
    path.push(task);
    for (const name of task.after) visit(byName.get(name));
    path.pop();
    ordered.add(task);
  };
  tasks.forEach(visit);
  return [...ordered];
}
