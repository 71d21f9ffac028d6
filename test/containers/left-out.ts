// What of `test/*.test.ts` does not run on a NATS container, and why. All the rest does.

const NO_BUS = "it uses no bus";
const EMBEDDED = "it is about the embedded server";
const NO_SERVER = "it expects that no server is running";
const ABOUT_GIT = "it is about git, and asks nothing new of the bus";
const BUS_JSON = "it reads the embedded server's bus.json";

export const FILES = {
  imports: NO_BUS,
  manual: NO_BUS,
  parsers: NO_BUS,
  "pty-host": NO_BUS,
  races: NO_BUS,
  completion: "its shells are given a home, and no server's address",
  damage: "it damages the embedded server's files",
  environment: "it looks for variables in the embedded server's store",
  hosts: "it opens the embedded server; the compose stack has joined hosts on an outside one",
  history: "it is about the files of a host, and asks nothing new of the bus",
  landing: ABOUT_GIT,
  plans: ABOUT_GIT,
  "pull-requests": ABOUT_GIT,
  healing: EMBEDDED,
  stack: EMBEDDED,
  surface: EMBEDDED,
  units: EMBEDDED,
};

/** By some words of their titles. */
export const TESTS = {
  "a server that is too old is refused": EMBEDDED,
  "a backup holds the archive": "it needs a second bus",
  "a disk store that has gone is an alarm": "it deletes the embedded server's folder",
  "config gives each value and its source": "it needs BESTIR_NATS_URL to be unset",
  "a client starts the stack, supervises": "it expects `down` to stop the server",
  "a machine that sleeps past every limit": "it suspends the server's process",
  "a text past its limit, or that is no text": NO_SERVER,
  "every client that gives up names a key": "it runs the embedded server by itself",
  "a send rides out a restart of the bus": "it kills the server's process",
  "doctor starts nothing": NO_SERVER,
  "a producer on the plain 2.x client": BUS_JSON,
  "what a newer version stored survives": BUS_JSON,
};

/** For any test that asks for a `claudeFleet`. */
export const AGENT_CLI = "an agent CLI runs only where there is no network but loopback";
