// Terminals: listing them, driving plain ones, and viewing any.
import * as z from "zod";
import { caller, Nothing } from "../fields.ts";
import { EntryId, HostName } from "../ids.ts";
import { TerminalSize } from "../pty.ts";
import { RecentLists } from "../terminal.ts";
import {
  AttachEnd,
  TerminalAction,
  TerminalPlace,
  TerminalView,
  ViewerAction,
} from "../terminal-control.ts";
import { type Declaration, Key } from "./declaration.ts";
import { runnerOperations } from "./host-services.ts";

const [Open, Type] = TerminalAction.options;
/** An id, a unique prefix of one, or either behind `host.`. */
const Target = z.object({
  target: z.string().min(1, "The ID is empty. `bestir term ls` lists the terminals."),
});
const Named = TerminalView.pick({ host: true, id: true });
const Screen = z.object({ text: z.string(), live: z.boolean() });

/** The wake-router passes these on to the terminal's host. Nothing of them is stored. */
const viewing = { callers: "anyone", joinedHosts: { inCode: true } } as const;

export const terminals = {
  terminals: {
    description: "Every terminal, the one whose agent was last active first",
    request: z.object({ after: z.string() }),
    reply: z.object({ rows: z.array(TerminalView), next: z.string().nullable() }),
    pagedBy: "after",
    effect: "reads",
    callers: "anyone",
    joinedHosts: { rows: { host: "host" } },
    method: { name: "terminals.list", input: Nothing },
    routes: { listTerminals: "GET /api/terminals" },
  },

  terminal: {
    description: "One terminal",
    request: Target,
    reply: TerminalView.nullable(),
    effect: "reads",
    callers: "anyone",
    joinedHosts: { inCode: true },
    method: { name: "terminals.find", args: ["target"] },
    routes: { showTerminal: "GET /api/terminals/:host/:id" },
  },

  recent: {
    description: "The repositories and agent commands last used",
    request: Nothing,
    reply: RecentLists,
    effect: "reads",
    callers: "anyone",
    joinedHosts: "if-granted-all-hosts",
    method: { name: "terminals.recent" },
    routes: { recent: "GET /api/recent" },
  },

  // The next five each send one of these, and wait for its effect to show.
  "terminal-order": {
    request: runnerOperations["terminal-order"].request,
    reply: runnerOperations["terminal-order"].reply,
    description: "Do something to a plain terminal. A session may use only those that it opened",
    effect: "runs",
    callers: "anyone",
    joinedHosts: { host: "host" },
  },

  "terminal-open": {
    description: "Open a plain terminal",
    answeredBy: "client",
    request: z
      .object({
        cwd: Open.shape.cwd.unwrap(),
        shell: Open.shape.shell.unwrap(),
        host: HostName,
        key: Key,
      })
      .partial(),
    reply: TerminalView,
    effect: "runs",
    method: { name: "terminals.open", extras: ["signal"] },
    routes: { openTerminal: "POST /api/terminals" },
  },

  "terminal-type": {
    description: "Type a line and Enter into a plain terminal",
    answeredBy: "client",
    request: Target.extend({ text: Type.shape.text, force: z.boolean().optional() }),
    reply: Named,
    effect: "runs",
    method: { name: "terminals.type", args: ["target", "text"] },
    routes: { type: "POST /api/terminals/:host/:id/type" },
  },

  "terminal-sleep": {
    description: "End a terminal's processes, and keep its folder and its agent's conversation",
    answeredBy: "client",
    request: Target,
    reply: TerminalView,
    effect: "changes",
    method: { name: "terminals.sleep", args: ["target"], extras: ["signal"] },
    routes: { sleepTerminal: "POST /api/terminals/:host/:id/sleep" },
  },

  "terminal-wake": {
    description: "Start a terminal's shell again, and resume its agent",
    answeredBy: "client",
    request: Target.extend({ mostRecent: z.boolean().optional() }),
    reply: TerminalView,
    effect: "runs",
    method: { name: "terminals.wake", args: ["target"], extras: ["signal"] },
    routes: { wakeTerminal: "POST /api/terminals/:host/:id/wake" },
  },

  "terminal-close": {
    description: "End a terminal's processes, and forget it",
    answeredBy: "client",
    request: Target,
    reply: Named,
    effect: "changes",
    method: { name: "terminals.close", args: ["target"], extras: ["signal"] },
    routes: { closeTerminal: "DELETE /api/terminals/:host/:id" },
  },

  screen: {
    ...viewing,
    description: "The text on the screen of a session or terminal, or its last screen",
    request: TerminalPlace,
    reply: Screen.nullable(),
    effect: "reads",
    method: { name: "screen", args: ["target"], input: Target, output: Screen },
    routes: {
      sessionScreen: "GET /api/sessions/:id/screen",
      terminalScreen: "GET /api/terminals/:host/:id/screen",
    },
  },

  attach: {
    ...viewing,
    description: "Join a terminal as a viewer",
    request: TerminalPlace.extend({
      caller: caller.default(null),
      viewer: EntryId,
      size: TerminalSize.nullable(),
    }),
    reply: Nothing,
    effect: "changes",
    method: {
      name: "attach",
      args: ["target"],
      input: Target.extend({ size: TerminalSize.nullable() }),
      extras: ["onOutput"],
    },
  },

  viewer: {
    ...viewing,
    description: "Read a viewer's output, or pass on its keys",
    request: TerminalPlace.extend({ viewer: EntryId, action: ViewerAction }),
    /** Only a `read` gets output, and it gets `end` with the last of that. */
    reply: z.object({ output: z.string(), end: AttachEnd.nullable() }),
    effect: "runs",
  },
} as const satisfies Record<string, Declaration>;
