type Dialogs = readonly (readonly [name: string, shown: RegExp])[];

/** No conversation is open behind one of these, so the screen is the only way to know. */
const STARTUP_DIALOGS: Dialogs = [
  ["Trust this folder?", /Trust this folder\?/],
  ["Sign in", /Choose how you want to use Codex|Sign in with ChatGPT/],
  ["Hooks need review", /Hooks need review/],
  ["Working directory", /Working directory · resume/],
  ["Open in another app", /This conversation is open in another app/],
  ["Update available", /Update now/],
];

const TURN_DIALOGS: Dialogs = [
  ["permission prompt", /^\s*(Would you like to|Do you want to|Allow) .*\?/m],
  ["question", /^\s*Question \d+\/\d+/m],
];

/** A dialog takes the place of the input box, and names its keys in its last lines. */
const FOOTER_LINES = 2;
const FOOTER = /Press enter to (confirm|continue)|\benter (to submit|continue|confirm|select)\b/;

export function startupDialogOn(screen: string): string | null {
  return nameIn(STARTUP_DIALOGS, screen) ?? (endsInDialog(screen) ? "a start-up question" : null);
}

/** The name of the dialog that a screen ends in. */
export function dialogOn(screen: string): string | null {
  if (!endsInDialog(screen)) return null;
  return nameIn(TURN_DIALOGS, screen) ?? nameIn(STARTUP_DIALOGS, screen) ?? "dialog";
}

function endsInDialog(screen: string): boolean {
  const lines = screen.split("\n").filter((line) => line.trim() !== "");
  return FOOTER.test(lines.slice(-FOOTER_LINES).join("\n"));
}

function nameIn(dialogs: Dialogs, screen: string): string | null {
  return dialogs.find(([, shown]) => shown.test(screen))?.[0] ?? null;
}
