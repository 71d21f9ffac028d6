// Joins the files of `commands/` into one program. Each declares its commands' flags beside what they
// print. All of them load at every start, so they import anything heavy only when it is needed.
import { VERSION } from "@bestir/machine";
import { Command } from "commander";
import { addDashboardCommand } from "./commands/dashboard.ts";
import { addDataCommands } from "./commands/data.ts";
import { addEndingCommands } from "./commands/ending.ts";
import { addHistoryCommands } from "./commands/history.ts";
import { addHostCommands } from "./commands/host.ts";
import { addSessionCommands } from "./commands/in-session.ts";
import { addInboxCommands } from "./commands/inbox.ts";
import { addMcpCommand } from "./commands/mcp.ts";
import { addOverviewCommands } from "./commands/overview.ts";
import { addPlanCommands } from "./commands/plan.ts";
import { addRunCommand } from "./commands/run.ts";
import { addScheduleCommands } from "./commands/schedule.ts";
import { addScreenCommands } from "./commands/screens.ts";
import { addShowCommand } from "./commands/show.ts";
import { addStackCommands } from "./commands/stack.ts";
import { addStatsCommand } from "./commands/stats.ts";
import { addSteeringCommands } from "./commands/steering.ts";
import { addTerminalCommands } from "./commands/term.ts";
import { addWakeCommands } from "./commands/wakes.ts";
import { complain } from "./output/print.ts";

/** By the heading that they have in the help, and in its order. */
const GROUPS = {
  "Work:": [
    addRunCommand,
    addPlanCommands,
    addSteeringCommands,
    addSessionCommands,
    addEndingCommands,
    addScheduleCommands,
    addMcpCommand,
  ],
  "Decisions:": [addInboxCommands],
  "Look:": [
    addOverviewCommands,
    addDashboardCommand,
    addShowCommand,
    addHistoryCommands,
    addWakeCommands,
    addStatsCommand,
    addScreenCommands,
  ],
  "Terminals:": [addTerminalCommands],
  "The stack:": [addStackCommands],
  "The data:": [addDataCommands],
  "Several machines:": [addHostCommands],
};

export function createProgram(): Command {
  const program = new Command("bestir")
    .description("Runs fleets of coding agents. A supervisor is woken once, with real news.")
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: (text) => complain(`${text.replace(/^error: /, "").trim()} (see --help)`),
    });
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  return program;
}
