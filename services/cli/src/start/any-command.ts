import { obey } from "../command-line.ts";
import { createProgram } from "../program.ts";

void obey(createProgram());
