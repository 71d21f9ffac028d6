#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { gateway } from "./service.ts";

await serviceMain(gateway);
