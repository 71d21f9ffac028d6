export { hookedKindOf, prepareShell } from "./launch.ts";
export { COMMAND_OSC, CWD_OSC, decodeCommand, decodeCwd, PROMPT_MARK } from "./marks.ts";
