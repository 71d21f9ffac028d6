function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * What a schema made of a stored value, with every field that it dropped put back, at any depth.
 * Each read of a bucket or a file goes through this, so that no schema can be the cause of a newer
 * version's field being erased when the value is written again.
 */
export function withUnknownFields<T>(parsed: T, stored: unknown): T {
  if (Array.isArray(parsed) && Array.isArray(stored) && parsed.length === stored.length) {
    return parsed.map((member, index) => withUnknownFields(member, stored[index])) as T;
  }
  if (!isPlain(parsed) || !isPlain(stored)) return parsed;
  const known = Object.entries(parsed).map(([name, value]) => [
    name,
    withUnknownFields(value, stored[name]),
  ]);
  return { ...stored, ...Object.fromEntries(known) };
}
