/**
 * The text of a file as a person's editor or shell saved it: UTF-8, UTF-16 with a byte order mark,
 * or failing those Windows-1252. Line ends become line feeds. Throws for what is not text.
 */
export function decodeText(bytes: Uint8Array): string {
  const text = decode(bytes);
  if (text.includes("\0")) throw new Error("it holds binary data, not text");
  return text.replace(/\r\n?/g, "\n");
}

function decode(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Without `stream`, Node 20 takes a shortcut that reads the euro sign and the quotes as Latin-1.
    return new TextDecoder("windows-1252").decode(bytes, { stream: true });
  }
}
