// Recognising an agent's dialogs by the text on its screen.

/** Each dialog's name, and the text that gives it away. The first that matches counts. */
export type Dialogs = readonly (readonly [name: string, shown: RegExp])[];

export function dialogAmong(dialogs: Dialogs, screen: string): string | null {
  return dialogs.find(([, shown]) => shown.test(screen))?.[0] ?? null;
}

/** The last lines of a screen that are not blank. */
export function footerOf(screen: string, lineCount: number): string {
  const lines = screen.split("\n").filter((line) => line.trim() !== "");
  return lines.slice(-lineCount).join("\n");
}
