#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { gateway } from "./service.ts";

await serviceMain(gateway);
