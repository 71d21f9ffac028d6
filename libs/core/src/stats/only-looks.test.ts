import { expect, test } from "vitest";
import { onlyLooks } from "./only-looks.ts";

test.each([
  "bestir ls --json | jq '.[] | .status'",
  "cd repo && git status && git diff > /dev/null 2>&1",
  "gh pr view 7 --json state",
  "bestir report pending 'waiting; rm -rf is only a word here'",
  "bestir report pending - <<'EOF'\nstill $(waiting)\nEOF",
  'for name in a b; do cat "$name"; done < list',
  'echo "$(git rev-parse HEAD)"',
])("%j only looks", (line) => {
  expect(onlyLooks(line)).toBe(true);
});

test.each([
  "bestir report done 'ok'",
  "bestir send worker 'next' && bestir report pending 'waiting'",
  "git status; git push",
  "echo note >> notes.md",
  "{ ls; } &> listing",
  "ls >& listing",
  'echo "$(rm file)"',
  "RESULT=$(make) true",
  "cat <(make)",
  "find . -name '*.tmp' -delete",
  "git diff --output=patch",
  "./check.sh",
  "$TOOL status",
  "cat 'unclosed",
])("%j may change something", (line) => {
  expect(onlyLooks(line)).toBe(false);
});
