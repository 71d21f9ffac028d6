import { excerpt, oneLine } from "@bestir/core";
import { type Alert, CHOICE_LENGTH_MAX } from "@bestir/protocol";

/** In any script, it stays below the 4,096 bytes above which ntfy makes a message a file. */
const BODY_LENGTH_MAX = 1_300;
/** Room for a digest. */
const SLACK_LENGTH_MAX = 3_600;

export interface Post {
  readonly headers: Record<string, string>;
  readonly body: string;
}

const JSON_TYPE = { "content-type": "application/json" };

/** How each kind of webhook wants an alert. */
export const FORMS = {
  json: (alert) => ({ headers: JSON_TYPE, body: JSON.stringify(alert) }),
  slack(alert) {
    const text = withoutMarkup(
      [alert.title, bodyOf(alert, SLACK_LENGTH_MAX), alert.link].filter(Boolean).join("\n"),
    );
    const asText = { mrkdwn: false, unfurl_links: false, unfurl_media: false };
    return { headers: JSON_TYPE, body: JSON.stringify({ text, ...asText }) };
  },
  ntfy: (alert) => ({
    headers: {
      "content-type": "text/plain; charset=utf-8",
      title: headerText(alert.title),
      ...(alert.link && { click: alert.link }),
      priority: ["done", "aborted", "skipped"].includes(alert.kind) ? "default" : "high",
    },
    body: bodyOf(alert),
  }),
} as const satisfies Record<string, (alert: Alert) => Post>;
export type Form = keyof typeof FORMS;

export function formFor({ hostname }: URL): Form {
  if (hostname === "hooks.slack.com") return "slack";
  return hostname.startsWith("ntfy.") ? "ntfy" : "json";
}

/** The program and arguments that show a notification. The words are only ever arguments. */
export function desktopCommand(alert: Alert, platform: NodeJS.Platform): [string, ...string[]] {
  const { title } = alert;
  if (platform === "darwin") {
    const show = "display notification (item 2 of argv) with title (item 1 of argv)";
    return ["osascript", "-e", "on run argv", "-e", show, "-e", "end run", title, bodyOf(alert)];
  }
  // notify-send reads backslash escapes in a body, and the desktop then reads markup in it.
  const body = withoutMarkup(bodyOf(alert)).replaceAll("\\", "\\\\");
  return ["notify-send", "--app-name", "Bestir", "--", title, body];
}

function bodyOf({ text, choices, remedy }: Alert, lengthMax: number = BODY_LENGTH_MAX): string {
  const offered = choices.map((one, index) => `${index + 1}. ${oneLine(one, CHOICE_LENGTH_MAX)}`);
  return excerpt([text, ...offered, remedy].join("\n"), lengthMax);
}

/** In Slack, `<!channel>` would call everyone and `<url|words>` would hide a link. */
function withoutMarkup(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A header holds ASCII. ntfy reads anything else from an encoded word of RFC 2047. */
function headerText(text: string): string {
  const isPlain = /^[ -~]*$/.test(text) && !text.includes("=?");
  return isPlain ? text : `=?UTF-8?B?${Buffer.from(text).toString("base64")}?=`;
}
