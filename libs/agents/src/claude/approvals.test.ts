import { expect, test } from "vitest";
import { readApproval } from "./approvals.ts";

const bash = (input, permission_suggestions = []) =>
  readApproval({ tool_name: "Bash", tool_input: input, permission_suggestions });

test("allow-session names what it adds, stores it in no file, and never turns all asking off", () => {
  const rules = {
    type: "addRules",
    behavior: "allow",
    rules: [{ toolName: "Bash", ruleContent: "npm test *" }],
  };
  const approval = bash({ command: "npm test" }, [
    { ...rules, destination: "localSettings" },
    { type: "setMode", mode: "bypassPermissions", destination: "session" },
  ]);
  expect(approval.widerScope).toBe("Bash(npm test *)");
  const decision = (choice) => approval.replyTo({ choice }, []).hookSpecificOutput.decision;
  expect(decision("allow-session")).toEqual({
    behavior: "allow",
    updatedPermissions: [{ ...rules, destination: "session" }],
  });
  expect(decision("allow")).toEqual({ behavior: "allow" });
});

test("an input with a field that is not known is shown whole", () => {
  expect(bash({ command: "ls", runAs: "root" }).parts[0].text).toContain('"runAs": "root"');
  expect(bash({ command: "ls", dangerouslyDisableSandbox: true }).parts[0].text).toContain(
    "outside the sandbox",
  );
});
