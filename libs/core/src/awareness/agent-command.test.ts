import fc from "fast-check";
import { expect, test } from "vitest";
import { recogniseAgentCommand } from "./agent-command.ts";

const remembered = (line: string) => recogniseAgentCommand(line)?.line ?? null;

test.each([
  ["FOO=1 claude", "claude"],
  ["env -u A B=/usr/bin/x claude --bare", "claude --bare"],
  ["cd x && claude", "claude"],
  ["cd x; and claude", "claude"],
  ["(cd x; time command claude) 2>&1 | tee log", "claude"],
  ["cat notes | claude -p 'sum up' > out", "claude"],
  ["claude update && claude --bare # again", "claude --bare"],
  ["false && claude --dangerously-skip-permissions || claude --permission-mode plan", "claude"],
  ["claude -c --bare || claude --bare", "claude --bare"],
  ["/opt/bin/claude", "claude"],
  ["\\claude", "claude"],
  ["claude \\\n  --model opus", "claude --model opus"],
  ["claude --model=opus", "claude --model=opus"],
  ["claude --model opus[1m]", "claude --model 'opus[1m]'"],
  ["npx -y @anthropic-ai/claude-code@latest hi", "npx -y @anthropic-ai/claude-code@latest"],
  ["npx -p @openai/codex codex --oss", "npx --package=@openai/codex codex --oss"],
  ["npm exec @openai/codex -- --oss", "npm exec -- @openai/codex --oss"],
  ["pnpm dlx opencode-ai", "pnpm dlx opencode-ai"],
  ["claude --dangerously-skip-permissions 'do X'", "claude --dangerously-skip-permissions"],
  [`claude --settings '{"a": true}'`, `claude --settings '{"a": true}'`],
  ["claude --add-dir ~/a\\ b ../c 'fix it'", "claude --add-dir ~/'a b' ../c"],
  [`claude --add-dir "it's"`, "claude --add-dir 'it'\\''s'"],
  ["claude --add-dir '~/a'", "claude --add-dir '~/a'"],
  [`claude --disallowedTools Edit "Bash(rm *)"`, "claude --disallowedTools Edit 'Bash(rm *)'"],
  ["claude --tools Bash Edit,Read mcp__a__b", "claude --tools Bash Edit,Read mcp__a__b"],
  ["claude --add-dir a .. ~/b /c d/e", "claude --add-dir a .. ~/b /c d/e"],
  ["claude --add-dir a config", "claude --add-dir a"],
  ["claude --add-dir ../lib 修复登录错误", "claude --add-dir ../lib"],
  [`claude --settings '{"disableAllHooks":true}'`, `claude --settings '{"disableAllHooks":true}'`],
  ["claude -c --model opus --resume abc", "claude --model opus"],
  ["claude --model --bare", "claude --bare"],
  ["claude -- --help", "claude"],
  ["claude 'mcp list is broken'", "claude"],
  ["claude --model $MODEL", "claude"],
  ["claude --bare (cat prompt)", "claude --bare"],
  ["codex resume --last -c model=o3", "codex -c model=o3"],
])("`%s` is remembered as `%s`, which is remembered as itself", (line, expected) => {
  expect(remembered(line)).toBe(expected);
  expect(remembered(expected)).toBe(expected);
});

test.each([
  "",
  "ls",
  "claude --help",
  "claude --model opus -v",
  "claude mcp list",
  "claude --verbose mcp list",
  "codex login",
  "echo claude",
  "echo 'a && claude'",
  "command -v claude",
  "claude-monitor",
  "npx prettier claude",
  "npm install @anthropic-ai/claude-code",
  "go() { claude; }",
  "cat <<END\nclaude\nEND",
  "# claude",
])("`%s` is not a launch", (line) => {
  expect(remembered(line)).toBeNull();
});

test.each([
  ["ANTHROPIC_API_KEY=hunter2 claude", "claude"],
  ["export KEY=hunter2; env T=hunter2 claude hunter2", "claude"],
  ["claude --api-key hunter2 --token=hunter2", "claude"],
  [
    `claude --allowedTools Bash "/review the login, password hunter2"`,
    "claude --allowedTools Bash",
  ],
  [`claude --tools Bash "Fix(login) with (hunter2)"`, "claude --tools Bash"],
  ["claude --tools Bash try Hunter2", "claude --tools Bash"],
  [`claude --add-dir ../lib "./login takes hunter2"`, "claude --add-dir ../lib"],
  ["claude --mcp-config a.json b.json hunter2", "claude --mcp-config a.json b.json"],
  ["claude --append-system-prompt hunter2", "claude"],
  ["claude --bare=hunter2 <<< hunter2", "claude"],
  [`claude --model "$(echo hunter2)"`, "claude"],
  ["claude --model 'opus hunter2", "claude"],
  ['claude --model "opus hunter2', "claude"],
  ["claude --model sk-ant-hunter2", "claude"],
  [`claude --settings '{"env":{"A":"hunter2"}}'`, "claude"],
  [`claude --settings '{"a":1,"apiKeyHelper":"hunter2"}'`, `claude --settings '{"a":1}'`],
  [`claude --settings '{"env":hunter2'`, "claude"],
  [`claude --mcp-config '{"x":{"args":["hunter2"]}}' m.json`, "claude --mcp-config m.json"],
  ["codex -c mcp_servers.x.args=hunter2 --config=p.api_key=hunter2", "codex"],
  ["codex -c base_url=https://me:hunter2@example.com", "codex"],
  ["npx --registry=https://me:hunter2@example.com claude", "npx claude"],
])("`%s` loses its secret", (line, expected) => {
  expect(remembered(line)).toBe(expected);
});

test("a line of megabytes is still a launch, with the flags before its prompt", () => {
  expect(remembered(`claude --model a '${"x ".repeat(2_000_000)}'`)).toBe("claude --model a");
});

test("whatever is typed, what is remembered is safe to type and is remembered as itself", () => {
  const piece = fc.constantFrom(
    ...[" --model ", " --add-dir ", " --settings ", " --model=", " ", "'", '"', "\\", "~/", "a"],
    ...["$", "(", ")", "{", "}", "[", "]", "\n", "\x1b", ";", "=", "-", "*", "é", "''", "$'\\t'"],
  );
  const stable = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
    const line = remembered(`claude ${pieces.join("")}`);
    fc.pre(line !== null);
    expect(line).not.toMatch(/\p{Cc}/u);
    expect(remembered(line)).toBe(line);
  });
  fc.assert(stable, { seed: 20_260_301, numRuns: 5000 });
});
