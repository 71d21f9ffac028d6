import { flags, type HostedCli, UUID, words } from "@bestir/catalog/agent-cli";

export const claudeCli: HostedCli = {
  kind: "claude",
  program: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  flags: flags({
    switch: `--dangerously-skip-permissions --allow-dangerously-skip-permissions --bare
        --strict-mcp-config --verbose --ide --chrome --no-chrome --restricted --safe-mode --brief
        --disable-slash-commands --ax-screen-reader`,
    value: `--model --fallback-model --permission-mode --agent --effort --setting-sources
        --plugin-dir --autocompact`,
    tools: "--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools",
    folders: "--add-dir",
    settings: "--settings",
    files: "--mcp-config",
    "dropped-switch": "-c --continue -p --print --fork-session",
  }),
  chores: words(`accept-program agents attach auth auto-mode config doctor gateway import install
      kill logs mcp migrate-installer plugin plugins purge respawn rm setup-token stop ultrareview
      update upgrade`),
  resume: { idPattern: UUID, exact: "--resume", mostRecent: "--continue", blank: "--session-id" },
  tested: ["2.1.358"],
  homeVariables: ["CLAUDE_CONFIG_DIR", "HOME"],
  nestingMarkers:
    /^(CLAUDECODE|CLAUDE_(PID|EFFORT|ENV_FILE|PROJECT_DIR)|CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_ID|SESSION_ATTENDED|(CHILD|MESSAGING|PERSONS|STARTER)_.*))$/,
  sandboxMarkers: ["SANDBOX_RUNTIME"],
  asksAtStart: true,
};
