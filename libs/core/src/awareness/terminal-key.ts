declare const brand: unique symbol;

/** A terminal's name in the fleet, and its key in a bucket. Its id is unique only on its host. */
export type TerminalKey = string & { readonly [brand]: "TerminalKey" };

/** Neither part can hold a dot, so no two terminals share a key. */
export function terminalKey(host: string, terminal: string): TerminalKey {
  return `${host}.${terminal}` as TerminalKey;
}
