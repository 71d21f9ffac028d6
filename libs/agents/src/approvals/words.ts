// The same request reads the same in the inbox, whichever agent made it.
import type { ApprovalPart } from "@bestir/protocol";
import * as z from "zod";

type Notes = readonly (string | false | null | undefined)[];

/** What is asked comes first, since a listing shows only the start. */
export function permissionPart(heading: string, body: string, notes: Notes = []): ApprovalPart {
  return {
    text: [`${heading}:`, body, ...notes.flatMap((note) => (note ? `(${note})` : []))].join("\n"),
  };
}

export function commandPart(command: string, notes: Notes): ApprovalPart {
  return permissionPart("Run this command", command, notes);
}

const Choices = z.array(z.object({ label: z.string(), description: z.string().optional() }));
export const Question = z.object({ question: z.string(), options: Choices.nullish() });

export function questionPart(
  { question, options }: z.infer<typeof Question>,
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
