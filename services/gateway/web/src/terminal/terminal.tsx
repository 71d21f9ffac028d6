import type { Terminal as Emulator } from "@xterm/xterm";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { Sentence } from "../parts/text.tsx";
import { openEmulator } from "./emulator.ts";
import { type Attachment, attach, Typing } from "./socket.ts";

/**
 * Bestir leaves an agent alone while a person is attached: no gate, no watchdog, no parking. So a
 * terminal that was left open detaches after this long.
 */
const UNTOUCHED_MS_MAX = 5 * 60_000;

/** The keys that a dialog needs and a phone's keyboard lacks. */
const TOUCH_KEYS = { Esc: "\x1b", Tab: "\t", "↑": "\x1b[A", "↓": "\x1b[B", Enter: "\r" };

interface TerminalProps {
  readonly host: string;
  /** It follows a change of id. With none, the last screen stays, and so does the focus. */
  readonly id: string | null;
  readonly takesFocus?: boolean;
}

/** A real terminal, attached for as long as someone seems to be at it. */
export function Terminal({ host, id, takesFocus = false }: TerminalProps): VNode {
  const { clock, modal, token: tokens } = usePage();
  const frame = useRef<HTMLDivElement>(null);
  const door = useRef<HTMLButtonElement>(null);
  const [emulator, setEmulator] = useState<Emulator | null>(null);
  const [attachment, setAttachment] = useState<Attachment>({ is: "connecting" });
  const [tries, setTries] = useState(0);
  const [wasDropped, setWasDropped] = useState(false);
  const [typing] = useState(() => new Typing(setWasDropped));
  const touchedAt = useRef(Date.now());
  const untouched = clock.now.value - touchedAt.current > UNTOUCHED_MS_MAX;
  // An abort spares a session that someone is attached to, so this page must detach first.
  const isWatched = clock.visible.value && !untouched && modal.value?.is !== "abort";
  const token = tokens.current.value ?? "";

  useLayoutEffect(() => {
    if (frame.current === null) return;
    const opened = openEmulator(frame.current, () => door.current?.focus());
    opened.onData((keys) => typing.type(keys));
    setEmulator(opened);
    if (takesFocus) {
      opened.focus();
      frame.current.scrollIntoView({ block: "nearest" });
    }
    return () => opened.dispose();
  }, []);

  useLayoutEffect(() => {
    if (emulator === null || id === null || !isWatched) return;
    return attach(emulator, typing, { host, id, token }, setAttachment);
  }, [emulator, host, id, token, isWatched, tries]);

  const isOff = untouched || attachment.is === "ended";
  const state =
    id === null
      ? "Detached. Keys are not sent."
      : untouched
        ? "Detached, so that this agent's watchdogs can run."
        : describe(attachment);
  const touch = (): void => {
    touchedAt.current = Date.now();
    if (untouched) setTries(tries + 1);
  };
  return (
    <div
      class={id === null || isOff || attachment.is !== "attached" ? "console off" : "console"}
      onKeyDownCapture={touch}
      onPointerDownCapture={touch}
      onWheelCapture={touch}
    >
      <div ref={frame} class="frame" />
      <div class="touch-keys">
        {Object.entries(TOUCH_KEYS).map(([name, keys]) => (
          <button
            key={name}
            type="button"
            onClick={() => emulator?.input(inCursorMode(emulator, keys))}
          >
            {name}
          </button>
        ))}
      </div>
      <footer>
        <span role="status">
          <Sentence text={state} />
          {wasDropped && <span class="warn"> · The last line that you typed was not sent</span>}
        </span>
        <span class="when-typing">
          <kbd>Ctrl</kbd> <kbd>]</kbd> leaves
        </span>
        <button
          ref={door}
          type="button"
          class="bare link"
          onClick={() => {
            if (isOff) setTries(tries + 1);
            emulator?.focus();
          }}
        >
          {isOff && id !== null ? "Attach again" : "Type here"}
        </button>
      </footer>
    </div>
  );
}

function inCursorMode({ modes }: Emulator, keys: string): string {
  return modes.applicationCursorKeysMode ? keys.replace("[", "O") : keys;
}

function describe(attachment: Attachment): string {
  switch (attachment.is) {
    case "connecting":
      return "Attaching…";
    case "attached":
      return "Attached";
    case "interrupted":
      return "Cut off, and trying again. Keys are not sent.";
    case "ended":
      return attachment.reason;
  }
}
