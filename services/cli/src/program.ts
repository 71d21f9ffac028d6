// Joins the files of `commands/` into one program. Each declares its commands' flags beside what they
// print. All of them load at every start, so they import anything heavy only when it is needed.
import { VERSION } from "@bestir/machine";
import { Command } from "commander";
import { addDashboardCommand } from "./commands/dashboard.ts";
import { addEndingCommands } from "./commands/ending.ts";
import { addHistoryCommands } from "./commands/history.ts";
import { addHostCommands } from "./commands/host.ts";
import { addSessionCommands } from "./commands/in-session.ts";
import { addInboxCommands } from "./commands/inbox.ts";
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

const ADDERS = [
  addRunCommand,
  addPlanCommands,
  addSteeringCommands,
  addSessionCommands,
  addEndingCommands,
  addScheduleCommands,
  addInboxCommands,
  addOverviewCommands,
  addDashboardCommand,
  addShowCommand,
  addHistoryCommands,
  addWakeCommands,
  addStatsCommand,
  addScreenCommands,
  addTerminalCommands,
  addStackCommands,
  addHostCommands,
];

/** The headings of the help and of the manual's page, each with its commands, in their order. */
const GROUPS = {
  "Every day:": "plan run ls dashboard inbox answer send log diff digest",
  "Steering work:": "tell attach wait abort halt land clean schedule init trust",
  "Looking closer:": "show why screen watch wakes stats",
  "Terminals:": "term adopt recent events",
  "Running Bestir:": "demo up down status doctor config completion service serve chaos",
  "Its data:": "backup restore salvage prune",
  "Several machines:": "host join bus",
  "For agents:": "report await ask next mcp",
};

const DESCRIPTION = `Leave coding agents a backlog, find merged code, and be woken only for what
needs you. \`bestir demo\` shows it, with no API key.

Example:
  bestir plan tonight.md --land main --check 'cmd:npm test'
  bestir inbox               # what needs you
  bestir answer parser yes   # answer the task named parser
  bestir digest              # what landed, what failed, and the cost`;

export function createProgram(): Command {
  const program = new Command("bestir")
    .description(DESCRIPTION)
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      outputError: (text) => complain(`${text.replace(/^error: /, "").trim()} (see --help)`),
    });
  for (const add of ADDERS) add(program);
  arrangeHelp(program);
  return program;
}

/** It comes after the commands are added, so that they do not inherit the short form of the list. */
function arrangeHelp(program: Command): void {
  const places = Object.entries(GROUPS).flatMap(([heading, names]) =>
    names.split(" ").map((name) => ({ heading, name })),
  );
  const placeOf = (command: Command): number =>
    places.findIndex(({ name }) => name === command.name());
  for (const command of program.commands) {
    const place = places[placeOf(command)];
    if (place !== undefined) command.helpGroup(place.heading);
  }
  // Commander takes the order of the headings from this list, and has no setting for it.
  (program.commands as Command[]).sort((a, b) => placeOf(a) - placeOf(b));
  program
    .commandsGroup("Help:")
    .helpCommand("help [command]", "show a command's arguments and flags")
    .configureHelp({ subcommandTerm: (command) => command.name() });
}
