/** The text of a message's content, which in every API is a string or a list of blocks. */
export function textOf(content) {
  return typeof content === "string" ? content : content.flatMap((b) => b.text ?? []).join("\n");
}
