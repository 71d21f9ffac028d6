// xterm.js does whatever a program asks, so thirteen bytes can keep it busy for hours. pty-host and
// the dashboard both put these limits on it, after which no byte costs more than a few screens' work.

/** No script stacks this many marks on one letter. Further ones take cells of their own. */
const MARKS_PER_CELL_MAX = 30;

/** The sequences that xterm.js repeats as often as their count says, and the most that can matter. */
const REPEATED = {
  S: "rows", // Scroll up
  T: "rows", // Scroll down
  L: "rows", // Insert lines
  M: "rows", // Delete lines
  I: "cols", // Tab forward
  Z: "cols", // Tab backward
  b: "cols", // Repeat the last character, which programs use within one line
} as const;

interface Emulator {
  readonly rows: number;
  readonly cols: number;
}

/** What xterm.js has but does not declare. Its public hooks get a copy of a count, so cannot lower it. */
interface Internals {
  registerCsiHandler(
    id: { final: string; prefix?: string },
    handle: (sequence: { params: Int32Array; length: number }) => boolean,
  ): void;
  readonly unicodeService: { charProperties(code: number, preceding: number): number };
}

/** A handler returns false to let xterm.js go on and do the work, and true to have it do nothing. */
export function limitCost(terminal: Emulator): void {
  const core = (terminal as Emulator & { _core: Internals })._core;
  for (const [final, size] of Object.entries(REPEATED)) {
    core.registerCsiHandler({ final }, ({ params }) => {
      params[0] = Math.min(params[0] ?? 0, terminal[size]);
      return false;
    });
  }
  // The answer to this query reads as the query. Were it answered, an echo would loop for ever.
  core.registerCsiHandler({ prefix: ">", final: "c" }, ({ length }) => length > 1);

  const { unicodeService } = core;
  const propertiesOf = unicodeService.charProperties.bind(unicodeService);
  let marks = 0;
  unicodeService.charProperties = (code, preceding) => {
    const properties = propertiesOf(code, marks < MARKS_PER_CELL_MAX ? preceding : 0);
    const joinsPrecedingCell = (properties & 1) === 1;
    marks = joinsPrecedingCell ? marks + 1 : 0;
    return properties;
  };
}
