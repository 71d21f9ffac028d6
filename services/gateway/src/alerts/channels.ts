import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { homedir } from "node:os";
import { unescape as percentDecoded } from "node:querystring";
import { oneLine } from "@bestir/core";
import { errorCode } from "@bestir/machine";
import { type Alert, LABEL_LENGTH_MAX } from "@bestir/protocol";
import type { Settings } from "@bestir/settings";
import { desktopCommand, FORMS, type Form, formFor } from "./forms.ts";

/** Shorter than `bestir down` waits, so that a try that is under way is seen to its end. */
const TRY_TIMEOUT_MS = 10_000;

/** Sends one alert, or throws why it could not. */
export type Channel = (alert: Alert) => Promise<void>;

/** Those that are switched on, by name. */
export function channelsOf(
  settings: Pick<Settings, "alertDesktop" | "alertWebhook" | "alertFormat" | "alertCommand">,
  env: NodeJS.ProcessEnv,
): Map<string, Channel> {
  const { alertDesktop, alertWebhook: url, alertFormat, alertCommand } = settings;
  const channels = new Map<string, Channel>();
  if (alertDesktop) {
    channels.set("desktop", (alert) => run(desktopCommand(alert, process.platform), env, ""));
  }
  if (url) channels.set("webhook", (alert) => post(url, alertFormat ?? formFor(url), alert));
  if (alertCommand) {
    channels.set("command", (alert) =>
      run(
        ["/bin/sh", "-c", alertCommand],
        { ...env, ...variablesOf(alert) },
        `${JSON.stringify(alert)}\n`,
      ),
    );
  }
  return channels;
}

/** The alert is never written into the command, so no shell reads an agent's words as code. */
function variablesOf({ id, kind, title, text, session, link = "" }: Alert): Record<string, string> {
  return {
    BESTIR_ALERT_ID: id,
    BESTIR_ALERT_KIND: kind,
    BESTIR_ALERT_TITLE: title,
    BESTIR_ALERT_TEXT: text,
    BESTIR_ALERT_LINK: link,
    BESTIR_ALERT_SESSION: session?.id ?? "",
  };
}

/** The URL is a secret, so no error names it. */
async function post(url: URL, form: Form, alert: Alert): Promise<void> {
  const { headers, body } = FORMS[form](alert);
  const login = Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString("base64");
  const response = await fetch(url.origin + url.pathname + url.search, {
    method: "POST",
    headers: {
      ...headers,
      "idempotency-key": alert.id,
      ...((url.username || url.password) && { authorization: `Basic ${login}` }),
    },
    body,
    // A redirect would turn it into a GET, whose success says nothing.
    redirect: "manual",
    signal: AbortSignal.timeout(TRY_TIMEOUT_MS),
  }).catch((error: Error) => {
    throw new Error(`no answer (${errorCode(error.cause) ?? error.name})`);
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`the answer was HTTP ${response.status}`);
}

async function run(
  [file, ...args]: readonly [string, ...string[]],
  env: NodeJS.ProcessEnv,
  input: string,
): Promise<void> {
  // In a group of its own, so that the timeout ends all that it started.
  const child = spawn(file, args, {
    env,
    cwd: homedir(),
    detached: true,
    stdio: ["pipe", "ignore", "pipe"],
  });
  await once(child, "spawn");
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    said = (said + text).slice(-LABEL_LENGTH_MAX);
  });
  // A command need not read its input.
  child.stdin.on("error", () => {}).end(input);

  const timeout = AbortSignal.timeout(TRY_TIMEOUT_MS);
  const [code, signal] = await once(child, "exit", { signal: timeout })
    .catch(() => {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
      throw new Error(`${file} took more than ${TRY_TIMEOUT_MS / 1_000}s`);
    })
    // What it left in the background may hold this open, and must not keep the service from ending.
    .finally(() => (child.stderr as Socket).unref());
  if (code === 0) return;
  throw new Error(oneLine(`${file} ended with ${code ?? signal}. ${said}`, LABEL_LENGTH_MAX));
}
