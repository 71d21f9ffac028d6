import type { ComponentProps, VNode } from "preact";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";

/** Strokes on a square of 16. Each status has a shape of its own, so colour is never the only sign. */
const STROKES = {
  ring: RING,
  dashes:
    "M6.5 2.2a6 6 0 0 1 3 0M12.2 3.7a6 6 0 0 1 1.5 2.6M13.7 9.7a6 6 0 0 1-1.5 2.6M9.5 13.8a6 6 0 0 1-3 0M3.8 12.3a6 6 0 0 1-1.5-2.6M2.3 6.3a6 6 0 0 1 1.5-2.6",
  half: `${RING}M8 5a3 3 0 0 1 0 6zM9.3 6v4`,
  clock: `${RING}M8 5v3.2l2 1.2`,
  alert: "M8 2.3 14.3 13.2H1.7zM8 6.5v3M8 11.3v.1",
  question: `${RING}M6.3 6.5a1.75 1.75 0 1 1 2.5 1.6c-.5.3-.8.5-.8 1M8 11.1v.1`,
  tick: `${RING}M5.5 8.2l1.8 1.8 3.2-3.6`,
  cross: `${RING}M6 6l4 4M10 6l-4 4`,
  slash: `${RING}M3.8 12.2l8.4-8.4`,
  terminal:
    "M3 2.8h10a1.2 1.2 0 0 1 1.2 1.2v8a1.2 1.2 0 0 1-1.2 1.2H3A1.2 1.2 0 0 1 1.8 12V4A1.2 1.2 0 0 1 3 2.8M4.8 6l2 2-2 2M8.5 10.2h2.7",
  wake: "M9 1.8 3.5 9H7.5L7 14.2 12.5 7H8.5z",
  chevron: "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  lock: "M4.3 7.2h7.4a.8.8 0 0 1 .8.8v4.7a.8.8 0 0 1-.8.8H4.3a.8.8 0 0 1-.8-.8V8a.8.8 0 0 1 .8-.8M5.5 7.2V5a2.5 2.5 0 0 1 5 0v2.2",
  plus: "M8 3v10M3 8h10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4l3.1 3.1",
  light:
    "M8 5.3a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9",
  dark: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1",
  system:
    "M2.8 3h10.4a.8.8 0 0 1 .8.8v6.4a.8.8 0 0 1-.8.8H2.8a.8.8 0 0 1-.8-.8V3.8a.8.8 0 0 1 .8-.8M5.5 13.7h5M8 11v2.7",
  keys: "M2.5 4h11a.8.8 0 0 1 .8.8v6.4a.8.8 0 0 1-.8.8h-11a.8.8 0 0 1-.8-.8V4.8a.8.8 0 0 1 .8-.8M4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1M5.5 9.5h5",
} as const;
export type IconName = keyof typeof STROKES;

/** Decoration: whatever it stands beside says the same in words. */
export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={STROKES[name]} />
    </svg>
  );
}

interface IconButtonProps extends Pick<ComponentProps<"button">, "id" | "title" | "onClick"> {
  readonly icon: IconName;
  readonly label: string;
  readonly look?: string;
}

export function IconButton({ icon, label, look = "", ...rest }: IconButtonProps): VNode {
  return (
    <button type="button" class={`quiet square ${look}`} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
