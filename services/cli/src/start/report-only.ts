import { bareProgram, obey } from "../command-line.ts";
import { addReportCommand } from "../report-program.ts";

const program = bareProgram();
addReportCommand(program);
void obey(program);
