import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { makeMachine, refusalOf, serverScript, sha256, startSite } from "./machine.testlib.ts";

/** Signs `text` with a new key, and returns the public key too. */
function sign(home, text) {
  mkdirSync(home, { mode: 0o700 });
  const gpg = (args, input) =>
    execFileSync("gpg", ["--homedir", home, "--batch", ...args], { input, stdio: "pipe" });
  try {
    gpg(["--passphrase", "", "--quick-generate-key", "mirror@example.org", "ed25519", "sign"]);
    return { signed: gpg(["--clearsign"], text), key: gpg(["--export", "--armor"]) };
  } finally {
    execFileSync("gpgconf", ["--homedir", home, "--kill", "gpg-agent"]);
  }
}

/** A machine whose real apt is configured to know only a signed mirror on loopback. */
async function makeDebian(script = serverScript("2.15.0"), suites = ["forky"]) {
  const machine = await makeMachine();
  const { root, write } = machine;
  // Started by root, apt reads the keyring as a user of its own.
  chmodSync(root, 0o755);
  write("os-release", 'NAME="Debian GNU/Linux"\nID=debian\n');

  const control = "Package: nats-server\nVersion: 1\nArchitecture: all\nDescription: test\n";
  write("deb/DEBIAN/control", control, 0o644);
  write("deb/usr/sbin/nats-server", script);
  chmodSync(join(root, "deb/DEBIAN"), 0o755);
  execFileSync("dpkg-deb", ["--build", "deb", "nats.deb"], { cwd: root, stdio: "pipe" });
  const deb = readFileSync(join(root, "nats.deb"));
  const packages = `${control}Filename: nats.deb\nSize: ${deb.length}\nSHA256: ${sha256(deb)}\n`;
  const { signed, key } = sign(
    join(root, "gpg"),
    `Codename: forky\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nSHA256:\n` +
      ` ${sha256(packages)} ${packages.length} main/binary-amd64/Packages\n`,
  );
  const mirror = await startSite();
  for (const suite of suites) {
    mirror.pages.set(`/debian/dists/${suite}/InRelease`, signed);
    mirror.pages.set(`/debian/dists/${suite}/main/binary-amd64/Packages`, packages);
  }
  mirror.pages.set("/debian/nats.deb", deb);

  // Signed-By cannot hold a space, so the key is trusted through apt's folder or given inline.
  const trustKey = () => write("apt/trusted.gpg.d/mirror.asc", key);
  const inlineKey = key.toString().trim().replace("\n\n", "\n.\n").replace(/^/gm, " ");
  const configure = (text) => write("apt/apt.conf.d/50test", text);
  configure("");
  const APT_CONFIG = write("apt.conf", `Dir::Etc "${root}/apt";\nAPT::Architecture "amd64";\n`);
  const list = (url) => write("apt/sources.list", `deb ${url}/debian bookworm main\n`);
  // apt calls many programs, so PATH has them all, but for a server that may be installed.
  mkdirSync(join(root, "bin"));
  for (const name of readdirSync("/usr/bin")) {
    if (name !== "nats-server") symlinkSync(join("/usr/bin", name), join(root, "bin", name));
  }
  const locate = () => machine.locate({ APT_CONFIG });
  return { ...machine, mirror, trustKey, inlineKey, configure, list, locate };
}

const hasApt = existsSync("/etc/debian_version");
if (!hasApt) process.stderr.write("NOT TESTED: fetching Debian's package, which needs apt.\n");

describe.runIf(hasApt)("with the real apt", () => {
  test("the package comes from the configured mirror, under its Signed-By key", async () => {
    const { write, mirror, inlineKey, locate, releases, cached, cachedPath } = await makeDebian();
    write(
      "apt/sources.list.d/debian.sources",
      `Types: deb\nURIs: ${mirror.url}/debian\nSuites: bookworm bookworm-updates\n` +
        `Components: main\nSigned-By:\n${inlineKey}\n`,
    );
    expect(await locate()).toEqual({ path: cachedPath, version: "2.15.0" });
    expect(cached()).toEqual(["nats-server"]);
    expect(releases.requests).toEqual([]);
  });

  test("apt's proxy is used, while its hooks, pins and default release are not", async () => {
    const { root, write, mirror, trustKey, configure, list, locate } = await makeDebian();
    trustKey();
    list((await startSite()).url);
    write("apt/preferences", "Package: *\nPin: release n=forky\nPin-Priority: -1\n");
    configure(`Acquire::http::Proxy "${mirror.url}";
APT::Default-Release "bookworm";
APT::Update::Post-Invoke-Success { "echo > '${root}/hook-ran'"; };
`);
    expect((await locate()).version).toBe("2.15.0");
    expect(existsSync(join(root, "hook-ran"))).toBe(false);
  });

  test("a mirror signed by an unknown key gives way to the official release", async () => {
    const { mirror, list, publish, locate } = await makeDebian();
    list(mirror.url);
    publish();
    expect((await locate()).version).toBe("2.15.1");
    expect(mirror.requests).toEqual(["/debian/dists/forky/InRelease"]);
  });

  test("a package that does not run here gives way to the official release", async () => {
    const debian = await makeDebian("#!/bin/sh\necho GLIBC_2.34 not found >&2; exit 1\n");
    debian.trustKey();
    debian.list(debian.mirror.url);
    debian.publish();
    expect((await debian.locate()).version).toBe("2.15.1");
    expect(debian.lines).toContainEqual(
      expect.stringMatching(/Debian's forky package.*GLIBC_2.34/),
    );
  });

  test("an older package is taken only when the official release cannot be had", async () => {
    const debian = await makeDebian(serverScript("2.10.27"), ["forky", "trixie"]);
    debian.trustKey();
    debian.list(debian.mirror.url);
    expect((await debian.locate()).version).toBe("2.10.27");
    expect(debian.lines.join("\n")).toMatch(
      /forky.*is version 2.10.27.*HTTP 404.*trixie.*power loss/s,
    );
  });

  test("when every route fails, one line gives each cause and the remedy", async () => {
    const { mirror, list, locate, cached } = await makeDebian();
    list(mirror.url);
    mirror.pages.clear();
    expect(await refusalOf(locate())).toMatch(
      /Debian's forky package: .*Release.*; the official release: .*HTTP 404; .*trixie.*set NATS_SERVER_BIN/,
    );
    expect(cached()).toEqual([]);
  });
});

test.each([
  ["ID=debian\n", true],
  ["ID=ubuntu\nID_LIKE=debian\n", false],
])("apt is tried on Debian alone, and may be absent: %j", async (osRelease, tried) => {
  const { write, publish, locate, lines } = await makeMachine();
  write("os-release", osRelease);
  publish();
  expect((await locate()).version).toBe("2.15.1");
  expect(lines.some((line) => line.includes("apt-config failed"))).toBe(tried);
});
