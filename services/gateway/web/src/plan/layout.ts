// Loaded when a plan is first shown. It imports nothing of the page's, which keeps it a file apart.
import { Graph, layout } from "@dagrejs/dagre";

const BOX = { width: 140, height: 46 } as const;

export interface Drawing {
  readonly width: number;
  readonly height: number;
  readonly boxes: ReadonlyMap<string, { left: number; top: number; width: number; height: number }>;
  /** `points` is as an SVG polyline takes it. */
  readonly arrows: readonly { from: string; to: string; points: string }[];
}

/** From left to right, so that tasks which wait for nothing stand below one another. */
export function drawingOf(tasks: readonly { id: string; after: readonly string[] }[]): Drawing {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 10,
    ranksep: 36,
    marginx: 2,
    marginy: 2,
  });
  for (const { id } of tasks) graph.setNode(id, { ...BOX });
  for (const { id, after } of tasks) {
    for (const earlier of after) if (graph.hasNode(earlier)) graph.setEdge(earlier, id, {});
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const boxes = tasks.map(({ id }) => {
    const { x, y } = graph.node(id);
    return [id, { ...BOX, left: x - BOX.width / 2, top: y - BOX.height / 2 }] as const;
  });
  const arrows = graph.edges().map(({ v: from, w: to }) => {
    const [start, end] = [graph.node(from), graph.node(to)];
    const bends: { x: number; y: number }[] = graph.edge(from, to).points.slice(1, -1);
    // Each leaves the middle of one side and meets the middle of the other, so it crosses no box.
    const points = [
      { x: start.x + BOX.width / 2, y: start.y },
      ...bends,
      { x: end.x - BOX.width / 2, y: end.y },
    ];
    return { from, to, points: points.map(({ x, y }) => `${x},${y}`).join(" ") };
  });
  return { width, height, boxes: new Map(boxes), arrows };
}
