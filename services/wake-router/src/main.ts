#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { wakeRouter } from "./service.ts";

await serviceMain(wakeRouter);
