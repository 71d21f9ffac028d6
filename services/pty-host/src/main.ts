#!/usr/bin/env node
import { serviceMain } from "@bestir/runtime";
import { ptyHost } from "./service.ts";

void serviceMain(ptyHost);
