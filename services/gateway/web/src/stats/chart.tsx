import type { ComponentChild, ComponentChildren, VNode } from "preact";

const BARS_MAX = 12;

export interface Bar {
  readonly label: ComponentChild;
  /** One for each series, laid end to end. */
  readonly parts: readonly number[];
  /** The bar in words. */
  readonly text: string;
}

interface ChartProps {
  readonly title: string;
  readonly note: string;
  /** The name and the colour's class of each part of a bar. */
  readonly series: readonly (readonly [name: string, look: string])[];
  readonly bars: readonly Bar[];
  /** What fills the width. By default, the longest bar. */
  readonly whole?: number;
  /** Stands in for the bars when there are none. */
  readonly children: ComponentChildren;
}

const lengthOf = ({ parts }: Bar): number => parts.reduce((sum, part) => sum + part, 0);

/** Bars from zero on one scale. It is a table underneath, so every figure can also be read. */
export function Chart({ title, note, series, bars, whole, children }: ChartProps): VNode {
  const shown = bars.slice(0, BARS_MAX);
  const scale = whole ?? Math.max(...shown.map(lengthOf), 1);
  return (
    <section class="chart" aria-label={title}>
      <h2>{title}</h2>
      <p class="faint">{note}</p>
      {bars.length === 0 ? (
        <p class="no-bars">{children}</p>
      ) : (
        <>
          <table>
            <tbody>
              {shown.map(({ label, parts, text }, row) => (
                <tr key={row}>
                  <th scope="row">
                    <div>{label}</div>
                  </th>
                  <td class="bars">
                    {series.map(([name, look], index) => {
                      const part = parts[index] ?? 0;
                      const width = `${(100 * part) / scale}%`;
                      return (
                        part > 0 && <span key={name} class={look} style={{ width }} title={name} />
                      );
                    })}
                  </td>
                  <td class="figure">{text}</td>
                </tr>
              ))}
            </tbody>
          </table>
          <ul class="legend">
            {series
              .filter(([name]) => !shown.some(({ label }) => label === name))
              .map(([name, look]) => (
                <li key={name}>
                  <span class={look} /> {name}
                </li>
              ))}
            {bars.length > BARS_MAX && <li>and {bars.length - BARS_MAX} more rows</li>}
          </ul>
        </>
      )}
    </section>
  );
}
