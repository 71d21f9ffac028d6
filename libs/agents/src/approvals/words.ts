// The same request reads the same in the inbox, whichever agent made it.
import type { ApprovalPart } from "@bestir/protocol";

/** What is asked comes first, since a listing shows only the start. */
export function permissionPart(
  heading: string,
  body: string,
  notes: readonly (string | false | null | undefined)[] = [],
): ApprovalPart {
  return {
    text: [`${heading}:`, body, ...notes.flatMap((note) => (note ? `(${note})` : []))].join("\n"),
  };
}

export function commandPart(
  command: string,
  notes: readonly (string | false | null | undefined)[],
): ApprovalPart {
  return permissionPart("Run this command", command, notes);
}

export interface AgentQuestion {
  readonly question: string;
  readonly options?:
    | readonly { label: string; description?: string | undefined }[]
    | null
    | undefined;
}

export function questionPart(
  { question, options }: AgentQuestion,
  multiple: boolean = false,
): ApprovalPart {
  const described = (options ?? []).flatMap(({ label, description }) =>
    description ? `${label}: ${description}` : [],
  );
  const hint = multiple ? ["Several may be chosen, with commas between them."] : [];
  return {
    text: [question, ...described, ...hint].join("\n"),
    options: (options ?? []).map(({ label }) => label),
    multiple,
  };
}

/** Each line of a text behind a diff's sign. */
export function signed(sign: "+" | "-", text: string): string {
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => sign + line)
    .join("\n");
}
