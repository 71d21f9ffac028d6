/** One archive and suite that apt takes binary packages from. */
export interface AptSource {
  uri: string;
  suite: string;
  components: string[];
  /** Keyring paths, fingerprints or an inline key. Null means every key that apt trusts. */
  signedBy: string | null;
}

export type Mirror = Pick<AptSource, "uri" | "signedBy">;

/** Reads the format of `*.list` files. */
export function parseOneLineSources(text: string): AptSource[] {
  return text.split("\n").flatMap((line) => {
    const entry = /^\s*deb\s+(?:\[([^\]]*)\]\s*)?(\S.*)/.exec(line.replace(/#.*/, ""));
    const [uri, suite, ...components] = wordsOf(entry?.[2]);
    if (uri === undefined || suite === undefined) return [];
    const signedBy = /(?:^|\s)signed-by=(\S+)/.exec(entry?.[1] ?? "")?.[1] ?? null;
    return [{ uri, suite, components, signedBy }];
  });
}

/** Reads the format of `*.sources` files. */
export function parseDeb822Sources(text: string): AptSource[] {
  const stanzas = text
    .replaceAll("\r", "")
    .replace(/^#.*\n?/gm, "")
    .split(/\n{2,}/);
  return stanzas.flatMap((stanza) => {
    const fields = new Map<string, string>();
    for (const [, name = "", value = ""] of stanza.matchAll(/^([\w-]+):(.*(?:\n[ \t].*)*)/gm)) {
      fields.set(name.toLowerCase(), value.trim());
    }
    if (!wordsOf(fields.get("types")).includes("deb")) return [];
    if (/^(no|false|off|without|disable|0)$/i.test(fields.get("enabled") ?? "")) return [];
    const components = wordsOf(fields.get("components"));
    const signedBy = fields.get("signed-by") || null;
    return wordsOf(fields.get("uris")).flatMap((uri) =>
      wordsOf(fields.get("suites")).map((suite) => ({ uri, suite, components, signedBy })),
    );
  });
}

/**
 * Picks the source most likely to mirror Debian's main archive. Vendors also publish "bookworm
 * main", so the suite alone proves nothing. In order of weight, the signs are Debian's own
 * keyring, an "-updates" suite, and the usual folder name with no vendor's key.
 */
export function mainMirrorOf(sources: AptSource[]): Mirror | null {
  const candidates = sources.filter(
    ({ uri, suite, components }) =>
      components.includes("main") &&
      !uri.startsWith("cdrom:") &&
      !/-security\/?$/.test(uri) &&
      !/-security$|-debug$|\//.test(suite),
  );
  const found =
    candidates.find(({ signedBy }) => /\/debian-archive-[^/]*$/.test(signedBy ?? "")) ??
    candidates.find(({ suite }) => suite.endsWith("-updates")) ??
    candidates.find(({ uri, signedBy }) => signedBy === null && /\/debian(\.list|\/)?$/.test(uri));
  return found === undefined ? null : { uri: found.uri, signedBy: found.signedBy };
}

/** A `*.sources` file that asks a mirror for one suite's package list and nothing more. */
export function sourcesFileFor(mirror: Mirror, suite: string, architecture: string): string {
  const lines = [
    "Types: deb",
    `URIs: ${mirror.uri}`,
    `Suites: ${suite}`,
    "Components: main",
    `Architectures: ${architecture}`,
    "Targets: Packages",
  ];
  if (mirror.signedBy !== null) lines.push(`Signed-By: ${mirror.signedBy}`);
  return `${lines.join("\n")}\n`;
}

function wordsOf(text: string | undefined): string[] {
  return text?.match(/\S+/g) ?? [];
}
