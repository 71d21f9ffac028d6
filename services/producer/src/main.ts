#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { producer } from "./service.ts";

await serviceMain(producer);
