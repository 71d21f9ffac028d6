#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { ptyHost } from "./service.ts";

void serviceMain(ptyHost);
