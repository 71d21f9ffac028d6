import { signal } from "@preact/signals";

const TICK_MS = 5_000;

/** The time, and whether anyone can see the page. Nothing ticks while nobody can. */
export class Clock {
  readonly now = signal(Date.now());
  readonly visible = signal(!document.hidden);

  constructor() {
    const tick = (): void => {
      this.visible.value = !document.hidden;
      if (!document.hidden) this.now.value = Date.now();
    };
    setInterval(tick, TICK_MS);
    document.addEventListener("visibilitychange", tick);
  }
}

/** Whether the person points with a finger, and so most likely types on the screen. */
export function isTouchScreen(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}
