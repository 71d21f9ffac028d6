// This machine: the home folder and what is kept in it (`home/`), durable files (`files/`),
// processes (`processes/`), and the socket to pty-host (`sockets/`). Start at `home/home.ts`.
// The hooks for plain terminals' shells are a separate entry, `@bestir/machine/shell`.

export {
  errorCode,
  ifPresent,
  isPresent,
  isWorkingFolderGone,
  listFolder,
  listFolderQuickly,
  listSubfolders,
  loadWriter,
  makeFolder,
  PRIVATE_FILE_MODE,
  quickly,
  readJson,
  WORKING_FOLDER_GONE,
  wholePath,
  writeDurably,
  writeJson,
} from "./files/files.ts";
export { decodeText } from "./files/text-file.ts";
export { watchFolder, watchNames } from "./files/watch-folder.ts";
export {
  type CallerEnvironment,
  callersSavedBefore,
  inheritedFrom,
  readCaller,
  removeCaller,
  saveCaller,
} from "./home/caller-environment.ts";
export { callerOf, newCredential, ownerOfTerminal, setOwnerOfTerminal } from "./home/credential.ts";
export { refuseIfDiskIsLow } from "./home/disk-space.ts";
export {
  dashboardLink,
  type GatewayAccess,
  gatewayOrigin,
  readGatewayAccess,
  writeGatewayAccess,
} from "./home/gateway-access.ts";
export { Home } from "./home/home.ts";
export { lockFile, withLock } from "./home/lock.ts";
export {
  invitationIn,
  joinTokenOf,
  machineIdOf,
  membershipOf,
  membershipPath,
} from "./home/membership.ts";
export {
  type Registration,
  register,
  registered,
  registerSelf,
  registrations,
} from "./home/registry.ts";
export { type SavedEnvironment, SessionFiles } from "./home/session-files.ts";
export { addToSpool, drainSpool, spoolHoldsReportOf } from "./home/spool.ts";
export { COMMIT, programPath, VERSION } from "./installation.ts";
export { derivedId, newId } from "./new-id.ts";
export {
  autostartEnvironment,
  type Environment,
  sharedEnvironment,
  withoutNestingMarkers,
} from "./processes/environment.ts";
export { endProcessTree, TERMINAL_VARIABLE } from "./processes/process-tree.ts";
export {
  commandLineOf,
  endProcesses,
  environmentOfProcess,
  identify,
  isAlive,
  ProcessIdentity,
  processReader,
} from "./processes/processes.ts";
export { failureOf } from "./processes/program-failure.ts";
export {
  type CommandOptions,
  type CommandResult,
  endCommands,
  runCommand,
} from "./processes/run-command.ts";
export {
  type ProgramOptions,
  type ProgramResult,
  runProgram,
} from "./processes/run-program.ts";
export { type Attachment, type AttachOptions, attachHere } from "./sockets/attachment.ts";
export { LineCutter, linesOf, readJsonLines, writeJsonLine } from "./sockets/json-lines.ts";
export { PtyClient } from "./sockets/pty-client.ts";
export { withSocketPath } from "./sockets/socket-path.ts";
export { Spawner } from "./spawner/spawner.ts";
