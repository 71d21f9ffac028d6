import { ReportKind } from "@bestir/protocol";
import { Argument, type Command } from "commander";
import { report } from "./commands/report.ts";
import { JSON_FLAG } from "./json-flag.ts";

export function addReportCommand(program: Command): void {
  program
    .command("report")
    .description("inside a session: say how its open item went")
    .option(...JSON_FLAG)
    .addArgument(new Argument("<kind>", "how it went").choices([...ReportKind.options, "complete"]))
    .argument("[text...]", "what the parent is told, or - to read it from standard input")
    .option("--file <path>", "read the text from a file")
    .option("--detach", "be done although children are at work; they run on unheard")
    .allowUnknownOption()
    .action(report);
}
