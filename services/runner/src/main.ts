#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { runner } from "./service.ts";

await serviceMain(runner);
