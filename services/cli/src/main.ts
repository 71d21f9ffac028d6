#!/usr/bin/env node
import { join } from "node:path";
import { homeRootOf } from "@bestir/host";
import { loadWithCodeCache } from "./start/code-cache.ts";

// Every wake waits for a `report`, so that has a bundle which holds nothing else.
const bundle = process.argv[2] === "report" ? "report-only.js" : "any-command.js";
loadWithCodeCache(join(import.meta.dirname, bundle), join(homeRootOf(process.env), "run"));
