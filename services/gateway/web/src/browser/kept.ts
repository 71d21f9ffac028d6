import { type Signal, signal } from "@preact/signals";
import type * as z from "zod";

/**
 * A value that stays in this browser, and is the same in all of its tabs. Where storage is refused
 * or full, it lasts as long as the page.
 */
export function kept<T>(name: string, schema: z.ZodType<T>, fallback: T): Signal<T> {
  const key = `bestir.${name}`;
  const read = (): T => {
    try {
      return schema.parse(JSON.parse(localStorage.getItem(key) ?? ""));
    } catch {
      return fallback;
    }
  };
  const value = signal(read());
  value.subscribe((now) => {
    try {
      localStorage.setItem(key, JSON.stringify(now));
    } catch {}
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  return value;
}
