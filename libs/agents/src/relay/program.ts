// `relay.js FOLDER`: serves a launch's relay until nothing has been asked of it for a while.
import { RelayServer } from "./server.ts";

const IDLE_CHECK_INTERVAL_MS = 5_000;

const server = new RelayServer(process.argv[2] ?? "");
setInterval(() => server.isIdle && process.exit(), IDLE_CHECK_INTERVAL_MS);
