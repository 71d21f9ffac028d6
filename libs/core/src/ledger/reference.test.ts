import { expect, test } from "vitest";
import { History } from "./history.testlib.ts";
import { resolveSession } from "./reference.ts";

const resolve = (history, reference, caller = null) =>
  resolveSession(history.ledger, reference, caller).id;

test("an id comes before a name, and a name before a prefix", () => {
  const history = new History().dispatch("abc", { name: "abd" }).dispatch("abd", { name: "ab" });
  expect(["abd", "ab"].map((reference) => resolve(history, reference))).toEqual(["abd", "abd"]);
  expect(() => resolve(history, "a")).toThrow('could be "abd" (abc), "ab" (abd)');
});

test("of namesakes, the caller's own child comes first, then the unfinished, then the latest", () => {
  const history = new History().running("boss").running("one", { name: "job", parent: "boss" });
  history.running("two", { name: "job" });
  expect(resolve(history, "job", "boss")).toBe("one");
  expect(() => resolve(history, "job")).toThrow("Use the whole id");
  expect(resolve(history.report("two", "done").route(), "job")).toBe("one");
  expect(resolve(history.report("one", "done").route(), "job")).toBe("two");
});
