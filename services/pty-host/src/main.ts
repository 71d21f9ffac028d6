#!/usr/bin/env node
import { serviceMain } from "@bestir/host";
import { ptyHost } from "./service.ts";

await serviceMain(ptyHost);
