import * as z from "zod";

export const QUESTION_LENGTH_MAX = 4_000;
export const ANSWER_LENGTH_MAX = 4_000;
export const CHOICE_LENGTH_MAX = 200;
export const CHOICES_MAX = 12;
/** Longer than other waits, so that a question outlasts a weekend. */
export const QUESTION_TIMEOUT_DEFAULT_MS = 7 * 24 * 60 * 60 * 1000;

const text = (what: string, lengthMax: number): z.ZodString =>
  z
    .string()
    .trim()
    .min(1, `The ${what} is empty. Put it in words.`)
    .max(lengthMax, `The ${what} is over the limit of ${lengthMax} characters. Shorten it.`);

/** What a session puts to a person. With no choices, any answer will do. */
export const Question = z.object({
  text: text("question", QUESTION_LENGTH_MAX),
  choices: z
    .array(text("choice", CHOICE_LENGTH_MAX))
    .max(CHOICES_MAX, `A question has ${CHOICES_MAX} choices at most. Leave some out.`),
});
export type Question = z.infer<typeof Question>;

export const AnswerText = text("answer", ANSWER_LENGTH_MAX);
