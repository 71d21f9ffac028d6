import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";

const NESTING_DEPTH_MAX = 64;
const LITERAL_NODES: ReadonlySet<string> = new Set([
  ...["Script", "Statement", "AndOr", "Pipeline", "Command", "Word", "Literal"],
  ...["SingleQuoted", "DoubleQuoted", "HereDoc", "HereDocDelimiter", "HereDocBody"],
]);

/** Every node of a shell line, in order. Null if it cannot be parsed, or is nested too deeply. */
export function nodesIn(line: string, isLeaf?: (node: SyntaxNode) => boolean): SyntaxNode[] | null {
  const script = parse(line);
  const nodes: SyntaxNode[] = [];
  let isWhole = !script.errors?.length;
  function visit(node: SyntaxNode, depth: number): void {
    isWhole &&= depth <= NESTING_DEPTH_MAX;
    if (!isWhole) return;
    nodes.push(node);
    if (!isLeaf?.(node)) forEachChild(node, (child) => void visit(child, depth + 1));
  }
  visit(script, 0);
  return isWhole ? nodes : null;
}

export function wordsOf({ name, args }: Command): string[] {
  const words = [...(name ? [name] : []), ...args];
  return words.map((word) => (word.type === "Word" ? word.value : word.text));
}

/** The words of each command in a shell line. Null if the shell would expand, assign or redirect anything. */
export function literalCommandsIn(line: string): string[][] | null {
  const isRedirect = ({ type }: SyntaxNode): boolean => type === "Redirect";
  const isLiteral = (node: SyntaxNode): boolean =>
    isRedirect(node) ? line.slice(node.pos, node.end) === "2>&1" : LITERAL_NODES.has(node.type);
  const nodes = nodesIn(line, isRedirect);
  if (!nodes?.every(isLiteral)) return null;
  return nodes.filter((node) => node.type === "Command").map(wordsOf);
}
