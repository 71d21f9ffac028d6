// The list of agents, for the layers below their adapters: the core, pty-host, the command line and
// the dashboard. Each agent declares itself as plain data, in `cli.ts` in its folder under
// libs/agents. `agent-cli.ts` says what a declaration holds.

import { acpClis } from "../../agents/src/acp/cli.ts";
import { claudeCli } from "../../agents/src/claude/cli.ts";
import { codexCli } from "../../agents/src/codex/cli.ts";
import { opencodeCli } from "../../agents/src/opencode/cli.ts";
import { otherClis } from "../../agents/src/others/cli.ts";
import type { AgentCli, HostedCli } from "./agent-cli.ts";

export type { AgentCli, FlagRule, HostedCli } from "./agent-cli.ts";

/** The agents that a session can run. */
export const HOSTED_CLIS: readonly HostedCli[] = [claudeCli, codexCli, opencodeCli, ...acpClis];

/** Their names, for a line of help. */
export const HOSTED_KINDS: string = HOSTED_CLIS.map(({ kind }) => kind).join(", ");

/** The same, and the ones that are only recognised when a person starts them. */
export const AGENT_CLIS: readonly AgentCli[] = [...HOSTED_CLIS, ...otherClis];
