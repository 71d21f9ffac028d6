import { isDeepStrictEqual } from "node:util";

export type Stop = () => void;
export type Listener<Value> = (value: Value) => void;
export type Subscribe<Subject, Value> = (subject: Subject, listener: Listener<Value>) => Stop;

type Watch<Value> = { listeners: Set<Listener<Value>>; latest?: { value: Value }; stop: Stop };

/**
 * Runs one watch per subject, for as long as anyone listens. A listener hears the latest value and
 * then each different one. It is never called from inside `subscribe`, nor after it has stopped.
 */
export function shareWatches<Subject, Value>(
  start: Subscribe<Subject, Value>,
): Subscribe<Subject, Value> {
  const watches = new Map<string, Watch<Value>>();

  function open(key: string, subject: Subject): Watch<Value> {
    const watch: Watch<Value> = {
      listeners: new Set(),
      stop: start(subject, (value) =>
        queueMicrotask(() => {
          watch.latest = { value };
          for (const listener of watch.listeners) listener(value);
        }),
      ),
    };
    watches.set(key, watch);
    return watch;
  }

  return (subject, listener) => {
    const key = JSON.stringify(subject);
    const watch = watches.get(key) ?? open(key, subject);
    const hear = withoutRepeats(listener);
    watch.listeners.add(hear);
    queueMicrotask(() => {
      if (watch.latest && watch.listeners.has(hear)) hear(watch.latest.value);
    });
    return () => {
      if (!watch.listeners.delete(hear) || watch.listeners.size > 0) return;
      watches.delete(key);
      watch.stop();
    };
  };
}

export function withoutRepeats<Value>(listener: Listener<Value>): Listener<Value> {
  let last: { value: Value } | undefined;
  return (value) => {
    if (last && isDeepStrictEqual(last.value, value)) return;
    last = { value };
    listener(value);
  };
}
