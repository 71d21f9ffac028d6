import { forEachChild, parse, type SyntaxNode } from "unbash";

const NESTING_DEPTH_MAX = 64;
const LITERAL_NODES: ReadonlySet<string> = new Set([
  ...["Script", "Statement", "AndOr", "Pipeline", "Command", "Word", "Literal"],
  ...["SingleQuoted", "DoubleQuoted", "HereDoc", "HereDocDelimiter", "HereDocBody"],
]);

/** The words of each command in a shell line. Null if the shell would expand, assign or redirect anything. */
export function literalCommandsIn(line: string): string[][] | null {
  const commands: string[][] = [];
  function isLiteral(node: SyntaxNode, depth: number): boolean {
    if (node.type === "Redirect") return /^2>&1$/.test(line.slice(node.pos, node.end));
    if (depth > NESTING_DEPTH_MAX || !LITERAL_NODES.has(node.type)) return false;
    if (node.type === "Command") {
      const words = [...(node.name ? [node.name] : []), ...node.args];
      commands.push(words.map((word) => (word.type === "Word" ? word.value : word.text)));
    }
    let literal = true;
    forEachChild(node, (child) => {
      literal &&= isLiteral(child, depth + 1);
    });
    return literal;
  }
  const script = parse(line);
  return !script.errors?.length && isLiteral(script, 0) ? commands : null;
}
