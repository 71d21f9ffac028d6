export const ONE_VALUE = "print one JSON value";

/** The arguments of `option` for the flag that nearly every command takes. */
export const JSON_FLAG = ["--json", ONE_VALUE] as const;
