import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { gatewayOrigin, readGatewayAccess } from "@bestir/machine";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";

/** A caller of the gateway of a fleet that is up. */
export class Caller {
  static async of(fleet) {
    const access = await readGatewayAccess(fleet.home);
    return Object.assign(new Caller(), { ...access, origin: gatewayOrigin(access) });
  }

  /** By `node:http`, since `fetch` lets nobody choose the Host. A null header is left out. */
  async open(method, path, { body, headers = {} } = {}) {
    const all = Object.entries({ authorization: `Bearer ${this.token}`, ...headers });
    const options = { method, path, agent: false };
    const sent = request(this.origin, {
      ...options,
      headers: Object.fromEntries(all.filter(([, value]) => value !== null)),
    });
    sent.end(typeof body === "object" ? JSON.stringify(body) : body);
    const [response] = await once(sent, "response");
    // An answer may come before a large body has all been sent.
    sent.on("error", () => {});
    return response;
  }

  async call(method, path, options) {
    const response = await this.open(method, path, options);
    const { statusCode: status, headers } = response;
    const raw = await text(response);
    const isJson = raw !== "" && headers["content-type"]?.includes("json");
    return { status, headers, body: isJson ? JSON.parse(raw) : raw };
  }

  /** Opens an event stream, and gives a list that grows with it. */
  async events(path = "/api/events") {
    const response = await this.open("GET", path);
    onTestFinished(() => response.destroy());
    const events = [];
    createInterface(response)
      .on("error", () => {})
      .on("line", (line) => line.startsWith("data: ") && events.push(JSON.parse(line.slice(6))));
    return events;
  }

  /** A terminal's socket, as a browser opens it. `status` is that of the handshake. */
  async socket(path, { token = this.token, ...options } = {}) {
    const protocols = token === null ? ["bestir"] : ["bestir", `token.${token}`];
    const socket = new WebSocket(this.origin + path, protocols, options).on("error", () => {});
    onTestFinished(() => socket.terminate());
    const viewer = {
      socket,
      frames: [],
      send: (message) => socket.send(JSON.stringify(message)),
      closed: new Promise((end) => socket.on("close", (code, why) => end([code, String(why)]))),
    };
    socket.on("message", (data) => viewer.frames.push(String(data)));
    viewer.status = await new Promise((resolve) => {
      socket.on("open", () => resolve(101));
      socket.on("unexpected-response", (_, response) => resolve(response.statusCode));
    });
    return viewer;
  }
}
