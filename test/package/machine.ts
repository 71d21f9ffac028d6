import { execFile, execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/fleet.ts";

const STAGE = process.env.BESTIR_TEST_STAGE;
if (!STAGE) throw new Error("Run these tests with `npm run test:package`.");

export const TARBALL = join(STAGE, "bestir.tgz");
export const GIT_URL = `git+file://${join(STAGE, "source")}`;

const TOOLS_LEFT_OUT =
  /(^|-)(g?cc|[gc]\+\+|clang|ld|as|c[89]9|g?make|python|node|nodejs|npm|npx|bestir|claude)($|[-.+\d])/;
const idOfNobody = (flag) => Number(execFileSync("id", [flag, "nobody"]));
const USER = process.getuid() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : {};

/** An ordinary user's machine: one Node and its npm, no compiler, and no path into the checkout. */
export class Machine {
  folder = fs.mkdtempSync(join(STAGE, "machine-"));
  cwd = join(this.folder, "work");
  prefix = join(this.folder, "prefix");
  installed = join(this.prefix, "lib", "node_modules", "bestir");

  constructor(runtime) {
    const tools = join(this.folder, "tools");
    this.env = {
      HOME: join(this.folder, "home"),
      PATH: `${this.prefix}/bin:${tools}`,
      LANG: "C.UTF-8",
      NATS_SERVER_BIN: join(tools, "nats-server"),
      BESTIR_GATE_DELAY: "1h",
    };
    for (const folder of [this.cwd, tools, this.env.HOME, join(this.prefix, "lib")]) {
      fs.mkdirSync(folder, { recursive: true });
    }
    const modules = join(STAGE, runtime, "node_modules");
    const links = new Map([
      ...["/bin", "/usr/bin"]
        .flatMap((folder) => fs.readdirSync(folder).map((name) => [name, join(folder, name)]))
        .filter(([name]) => !TOOLS_LEFT_OUT.test(name) && name !== "nats-server"),
      ["node", join(modules, "runtime/bin/node")],
      ["npm", join(modules, "npm/bin/npm-cli.js")],
    ]);
    for (const [name, path] of links) fs.symlinkSync(path, join(tools, name));
    // Copies, since the checkout and the cache may lie where this user cannot look.
    fs.copyFileSync(process.env.NATS_SERVER_BIN, this.env.NATS_SERVER_BIN);
    fs.copyFileSync(join(ROOT, "node_modules/.bin/claude"), join(tools, "claude"));

    const npmrc = {
      prefix: this.prefix,
      cache: join(STAGE, "cache"),
      registry: process.env.BESTIR_TEST_REGISTRY,
      offline: true,
    };
    const lines = Object.entries(npmrc).map(([name, value]) => `${name}=${value}\n`);
    fs.writeFileSync(join(this.env.HOME, ".npmrc"), lines.join(""));
    onTestFinished(async () => {
      if (fs.existsSync(join(this.prefix, "bin/bestir"))) await this.run("bestir", "down", "--all");
    });
  }

  /** Gives the user all that has been laid out so far. */
  handOver() {
    if (USER.uid !== undefined) execFileSync("chown", ["-hR", `${USER.uid}:${USER.gid}`, STAGE]);
  }

  /** Runs a command that must succeed, and gives what it printed. */
  async run(command, ...args) {
    const options = { ...USER, cwd: this.cwd, env: this.env };
    const { stdout } = await promisify(execFile)(command, args, options).catch((error) => {
      throw new Error(`${error.message}${error.stdout ?? ""}`);
    });
    return stdout.trim();
  }

  async json(command, ...args) {
    return JSON.parse(await this.run("bestir", command, "--json", ...args));
  }
}
