/** Whether the person points with a finger, and so most likely types on the screen. */
export function isTouchScreen(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}
