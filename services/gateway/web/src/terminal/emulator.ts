import { limitCost } from "@bestir/emulator";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

/** As much as pty-host keeps. */
const SCROLLBACK_LINES = 1_000;
const FONT_SIZE = { usual: 12.5, narrow: 11 } as const;
const NARROW_WIDTH_MAX = 520;

/** Dark in both themes, since agents choose their colours for a dark terminal. */
const THEME = {
  background: "#111216",
  foreground: "#d9dce3",
  cursor: "#d9dce3",
  selectionBackground: "#3a3f73",
  black: "#2a2d35",
  red: "#f27d78",
  green: "#63c98d",
  yellow: "#e5b457",
  blue: "#74abf7",
  magenta: "#c29af5",
  cyan: "#5fc9d0",
  white: "#c3c7d0",
  brightBlack: "#7d8390",
};

/**
 * xterm.js in `frame`, which it keeps filling. Ctrl+] calls `onLeave`, as it detaches `bestir
 * attach`.
 */
export function openEmulator(frame: HTMLElement, onLeave: () => void): Terminal {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(frame).getPropertyValue("--mono"),
    fontSize: frame.clientWidth > NARROW_WIDTH_MAX ? FONT_SIZE.usual : FONT_SIZE.narrow,
    scrollback: SCROLLBACK_LINES,
    theme: THEME,
    logLevel: "off",
  });
  limitCost(terminal);
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(frame);
  // Tab is a key like any other in a terminal, so it could not be tabbed out of and is left out of
  // the tab order.
  terminal.textarea?.setAttribute("tabindex", "-1");
  terminal.attachCustomKeyEventHandler((event) => {
    // Left to the browser, which copies the selection.
    if (event.ctrlKey && event.key === "c" && terminal.hasSelection()) return false;
    if (!event.ctrlKey || (event.key !== "]" && event.code !== "BracketRight")) return true;
    onLeave();
    return false;
  });

  fit.fit();
  const observer = new ResizeObserver(() => frame.clientWidth > 0 && fit.fit());
  terminal.loadAddon({
    activate: () => observer.observe(frame),
    dispose: () => observer.disconnect(),
  });
  return terminal;
}
