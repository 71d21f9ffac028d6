// What `bestir init` proposes for a repository, from the files at its top.
import type { RepositoryDefaults } from "@bestir/protocol";

export interface RepositoryFacts {
  readonly files: readonly string[];
  /** Empty where there is none. */
  readonly packageJson: string;
  readonly makefile: string;
  readonly branch: string | null;
}

/** By the file that gives each away, most telling first. */
const TOOLS: readonly { file: string; setup?: string; test: string }[] = [
  { file: "pnpm-lock.yaml", setup: "pnpm install --frozen-lockfile", test: "pnpm test" },
  { file: "yarn.lock", setup: "yarn install --frozen-lockfile", test: "yarn test" },
  { file: "bun.lock", setup: "bun install --frozen-lockfile", test: "bun run test" },
  { file: "package-lock.json", setup: "npm ci", test: "npm test" },
  { file: "package.json", setup: "npm install --no-package-lock", test: "npm test" },
  { file: "uv.lock", setup: "uv sync", test: "uv run pytest" },
  { file: "poetry.lock", setup: "poetry install", test: "poetry run pytest" },
  { file: "Cargo.toml", test: "cargo test" },
  { file: "go.mod", test: "go test ./..." },
  { file: "Gemfile.lock", setup: "bundle install", test: "bundle exec rake" },
  { file: "gradlew", test: "./gradlew check" },
  { file: "pom.xml", test: "mvn verify" },
];
const NEEDS_SCRIPT = /^(npm|pnpm|yarn|bun) /;

export function proposeDefaults({
  files,
  packageJson,
  makefile,
  branch,
}: RepositoryFacts): RepositoryDefaults {
  const tool = TOOLS.find(({ file }) => files.includes(file));
  // `npm init` writes a test script that only fails.
  const hasScript = /"test"\s*:\s*"(?!echo \\"Error: no test)/.test(packageJson);
  const own = tool && (hasScript || !NEEDS_SCRIPT.test(tool.test)) ? tool.test : undefined;
  const test = own ?? (/^test\s*:/m.test(makefile) ? "make test" : undefined);
  return {
    setup: tool?.setup,
    checks: test ? [`cmd:${test}`] : undefined,
    land: branch ?? undefined,
  };
}
