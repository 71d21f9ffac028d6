const WITH_SCHEME = /^(?<scheme>(?:\w+::)?[a-z][\w+.-]*:\/\/)(?:(?<user>.*)@)?(?<rest>[^?#]*)/is;
const SCP_LIKE = /^(?:(?<user>[^/]*)@)?(?<rest>[^/:]+:.*)$/s;

/** Over ssh the user's name is part of the address. Elsewhere it is often a token. */
export function withoutCredentials(url: string): string {
  const { scheme = "", user, rest } = (WITH_SCHEME.exec(url) ?? SCP_LIKE.exec(url))?.groups ?? {};
  if (rest === undefined) return url;
  const overSsh = scheme === "" || scheme.includes("ssh");
  const name = overSsh && user ? `${user.replace(/:.*/s, "")}@` : "";
  return `${scheme}${name}${rest}`;
}

/** Null for a remote that is a path on this machine. */
export function hostOf(url: string): string | null {
  const rest = (WITH_SCHEME.exec(url) ?? SCP_LIKE.exec(url))?.groups?.rest;
  return rest?.replace(/[:/].*/s, "").toLowerCase() || null;
}
