#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { producer } from "./service.ts";

await serviceMain(producer);
