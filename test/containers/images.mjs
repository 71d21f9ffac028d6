import { readFileSync } from "node:fs";
import { join } from "node:path";

const read = (path) => readFileSync(join(import.meta.dirname, "..", "..", path), "utf8");

/** The public images, as the deployment files pin them. */
export const NATS_IMAGE = /image: (nats:\S+)/.exec(read("docker-compose.yml"))[1];
export const NODE_IMAGE = /^FROM (node:\S+)/m.exec(read("infra/docker/Dockerfile"))[1];
