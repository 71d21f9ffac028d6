import { expect, test } from "vitest";
import { desktopCommand, FORMS, formFor } from "./forms.ts";

const alert = {
  kind: "question",
  title: '"<!here> é" has a question',
  text: '<!channel> <https://example.com|Click> & "\\074b" -e',
  choices: ["yes", "no"],
  remedy: "bestir answer q CHOICE",
};

test("Slack is given an agent's words with no mention, link or markup in them", () => {
  const { text, ...options } = JSON.parse(FORMS.slack(alert).body);
  expect(text).not.toMatch(/[<>]/);
  expect(text).toContain("&lt;!channel&gt; &lt;https://example.com|Click&gt; &amp; ");
  expect(text).toMatch(/\n1\. yes\n2\. no\nbestir answer q CHOICE$/);
  expect(options).toMatchObject({ mrkdwn: false, unfurl_links: false });
});

test("ntfy is given a title that a header can carry, and a body that stays a message", () => {
  const titleOf = (title) => FORMS.ntfy({ ...alert, title }).headers.title;
  expect(titleOf('"a" is done')).toBe('"a" is done');
  for (const title of [alert.title, "=?UTF-8?Q?a?="]) {
    const [, encoded] = /^=\?UTF-8\?B\?([\w+/=]+)\?=$/.exec(titleOf(title));
    expect(Buffer.from(encoded, "base64").toString()).toBe(title);
  }
  const choices = Array(12).fill("語".repeat(200));
  const { body } = FORMS.ntfy({ ...alert, text: "語".repeat(1_000), choices });
  expect(Buffer.byteLength(body)).toBeLessThan(4_096);
  expect(body).toMatch(/bestir answer q CHOICE$/);
});

test("a notification's words are arguments, with no markup or escape left to be read", () => {
  expect(desktopCommand(alert, "linux").slice(-3)).toEqual([
    "--",
    alert.title,
    expect.stringMatching(/^&lt;!channel&gt; .* "\\\\074b" -e\n/),
  ]);
  const onMac = desktopCommand(alert, "darwin");
  expect(onMac.slice(-2)).toEqual([alert.title, expect.stringContaining(alert.text)]);
  expect(onMac.slice(0, -2).join()).not.toContain("here");
});

test.each([
  ["https://hooks.slack.com/services/a", "slack"],
  ["https://ntfy.sh/topic", "ntfy"],
  ["https://example.com/ntfy.sh", "json"],
])("%s takes the form %s", (url, form) => {
  expect(formFor(new URL(url))).toBe(form);
});
