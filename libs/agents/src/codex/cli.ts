import { flags, type HostedCli, UUID, words } from "@bestir/catalog/agent-cli";

export const codexCli: HostedCli = {
  kind: "codex",
  program: "codex",
  npmPackage: "@openai/codex",
  flags: flags({
    switch: `--yolo --dangerously-bypass-approvals-and-sandbox --full-auto --oss --search
        --approve-for-me --no-daemon --no-alt-screen`,
    value: `--model -m --config -c --profile -p --sandbox -s --ask-for-approval -a --add-dir`,
    "dropped-switch": "--last --all",
  }),
  chores: words(`app-server apply archive cloud completion debug delete doctor exec-server features
      help login logout mcp mcp-server plugin queue remote-control sandbox unarchive update`),
  sharedDaemon: /^app-server (.* --managed-daemon|daemon pid-update-loop)/,
  resume: { idPattern: UUID, exact: "resume", mostRecent: "resume --last" },
  tested: ["0.177.3"],
  homeVariables: ["CODEX_HOME", "HOME"],
  nestingMarkers: /^CODEX_(SANDBOX.*|CI|(THREAD|SESSION|TOOL_CALL)_ID)$/,
  sandboxMarkers: ["CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"],
  sandboxArgs: ["sandbox", "--", "true"],
  asksAtStart: true,
};
