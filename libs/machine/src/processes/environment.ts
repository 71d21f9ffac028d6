export type Environment = Record<string, string>;

/**
 * Variables that say "you are inside an agent, a session or another terminal". An agent that
 * inherits them takes itself for a subprocess: Claude Code, for one, then saves no transcript.
 */
const NESTING_MARKERS = new RegExp(
  `^(${[
    "BESTIR_(SESSION|CREDENTIAL|TERMINAL|MAILBOX|CHECK)",
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_(PID|EFFORT|ENV_FILE|PROJECT_DIR)",
    "CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|SESSION_ID|SESSION_ATTENDED)",
    "CLAUDE_CODE_(CHILD|MESSAGING|PERSONS|STARTER)_.*",
    "CODEX_(SANDBOX.*|CI|(THREAD|SESSION|TOOL_CALL)_ID)",
    "OPENCODE(_PID)?",
    "TMUX(_PANE)?|STY|WINDOW|COLUMNS|LINES|TERMCAP",
  ].join("|")})$`,
);

export function withoutNestingMarkers(env: NodeJS.ProcessEnv): Environment {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || NESTING_MARKERS.test(name) ? [] : [[name, value]],
    ),
  );
}
