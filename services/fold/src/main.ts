#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { fold } from "./service.ts";

await serviceMain(fold);
