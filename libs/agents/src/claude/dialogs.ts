/** No hook fires while one of these is open, so the screen is the only way to know. */
const STARTUP_DIALOGS: readonly (readonly [name: string, shown: RegExp])[] = [
  ["Trust this folder?", /trust this folder/i],
  ["Trust this repository?", /trust this repository/i],
  ["Choose the text style", /Choose the text style/],
  ["Select login method", /Select login method/],
  ["Use this API key?", /Detected a custom API key/],
  ["Bypass Permissions mode", /running in Bypass Permissions mode/],
  ["Settings Error", /Settings Error/],
  ["New MCP server", /new MCP servers? found/i],
  ["a start-up question", /enter to confirm/i],
];

export function startupDialogOn(screen: string): string | null {
  return STARTUP_DIALOGS.find(([, shown]) => shown.test(screen))?.[0] ?? null;
}
