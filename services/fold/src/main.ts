#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { fold } from "./service.ts";

await serviceMain(fold);
