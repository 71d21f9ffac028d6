import { expect, test } from "vitest";
import { decodeText } from "./text-file.ts";

const TEXT = "Fix the café’s\n€ sign";

test.each([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark and CRLF", Buffer.from(`\uFEFF${TEXT.replace("\n", "\r\n")}`)],
  ["UTF-16 LE", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["UTF-16 BE", Buffer.from(`\uFEFF${TEXT}`, "utf16le").swap16()],
  ["Windows-1252", Buffer.from("Fix the caf\xe9\x92s\r\n\x80 sign", "latin1")],
])("a file saved as %s reads the same", (_, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});
