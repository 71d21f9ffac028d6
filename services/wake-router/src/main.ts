#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { wakeRouter } from "./service.ts";

await serviceMain(wakeRouter);
