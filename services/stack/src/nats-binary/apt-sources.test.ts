import { expect, test } from "vitest";
import {
  mainMirrorOf,
  parseDeb822Sources,
  parseOneLineSources,
  sourcesFileFor,
} from "./apt-sources.ts";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const NOT_THE_MAIN_ARCHIVE = `
# deb http://old.example.org/debian bookworm main
deb-src http://source.example.org/debian bookworm main
deb cdrom:[Debian GNU/Linux 12]/ bookworm main
deb [signed-by=${KEYRING}] http://example.org/debian-security bookworm-security main
deb http://security.example.org/debian buster/updates main
deb [signed-by=/etc/apt/keyrings/vendor.gpg] https://vendor.example.org/debian bookworm main
deb https://vendor.example.org/linux/debian bookworm stable
deb https://vendor.example.org/apt bookworm main
deb https://flat.example.org/debian ./
`;

test("security, vendor, disc and source-only entries are no mirror", () => {
  expect(mainMirrorOf(parseOneLineSources(NOT_THE_MAIN_ARCHIVE))).toBeNull();
});

test.each([
  [`deb [ arch=amd64 signed-by=${KEYRING} ] http://example.org/a stable main`, "/a", KEYRING],
  ["deb [signed-by=/our.gpg] http://example.org/b bookworm-updates main", "/b", "/our.gpg"],
  ["  deb\thttp://example.org/debian/ bookworm contrib main # local", "/debian/", null],
])("the mirror is picked out from among them: %s", (line, path, signedBy) => {
  expect(mainMirrorOf(parseOneLineSources(NOT_THE_MAIN_ARCHIVE + line))).toEqual({
    uri: `http://example.org${path}`,
    signedBy,
  });
});

test("Debian's keyring outweighs a vendor's look-alike folder", () => {
  const sources = parseOneLineSources(`deb http://vendor.example.org/debian bookworm main
deb [signed-by=${KEYRING}] http://example.org/mirror bookworm main`);
  expect(mainMirrorOf(sources)?.uri).toBe("http://example.org/mirror");
});

test("stanzas may be disabled, commented, folded and written in any case", () => {
  const sources = parseDeb822Sources(`Types: deb
URIs: http://off.example.org/debian
Suites: bookworm
Components: main
Enabled: no

Types: deb-src
URIs: http://source.example.org/debian
Suites: bookworm
Components: main

types: deb-src deb
# URIs: http://old.example.org/debian
uris: mirror+file:///etc/apt/mirrors/debian.list
Suites: bookworm
  bookworm-updates
Components: main contrib
Signed-By: ${KEYRING}
`);
  expect(sources).toEqual(
    ["bookworm", "bookworm-updates"].map((suite) => ({
      uri: "mirror+file:///etc/apt/mirrors/debian.list",
      suite,
      components: ["main", "contrib"],
      signedBy: KEYRING,
    })),
  );
});

test("an inline key is carried into the private sources file", () => {
  const key = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n abc\n -----END PGP PUBLIC KEY BLOCK-----";
  const [source] = parseDeb822Sources(
    `Types: deb\nURIs: http://example.org/debian\nSigned-By:\n ${key}\nSuites: bookworm\n`,
  );
  expect(sourcesFileFor(source, "trixie", "arm64")).toContain(`\nSigned-By: ${key}\n`);
});
