#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { runner } from "./service.ts";

await serviceMain(runner);
