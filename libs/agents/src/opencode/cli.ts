import { flags, type HostedCli, words } from "@bestir/catalog/agent-cli";

export const opencodeCli: HostedCli = {
  kind: "opencode",
  program: "opencode",
  npmPackage: "opencode-ai",
  flags: flags({
    switch: "--auto --dangerously-skip-permissions --yolo --pure --mini",
    value: "--model -m --agent",
    "dropped-switch": "-c --continue --fork",
  }),
  chores: words(`acp agent auth completion db debug export github import mcp models plug plugin
      providers serve session stats uninstall upgrade web`),
  resume: { idPattern: /^ses_[a-z0-9]{1,64}$/i, exact: "--session", mostRecent: "--continue" },
  tested: ["1.19.5"],
  homeVariables: ["OPENCODE_DB", "XDG_DATA_HOME", "HOME"],
  nestingMarkers: /^OPENCODE(_PID)?$/,
  asksAtStart: false,
};
