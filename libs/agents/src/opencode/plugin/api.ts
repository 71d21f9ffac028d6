// The part of opencode's interface for terminal plugins that Bestir uses.

export interface Model {
  readonly providerID: string;
  readonly modelID: string;
}

export interface Conversation {
  readonly id: string;
  /** Set on a subagent's conversation. */
  readonly parentID?: string;
  readonly agent?: string;
  readonly model?: { providerID: string; id: string; variant?: string };
}

export interface Rule {
  readonly permission: string;
  readonly pattern: string;
  readonly action: "allow" | "ask" | "deny";
}

export interface PermissionRequest {
  readonly id: string;
  readonly sessionID: string;
  readonly permission: string;
  /** For `bash`, each command in the line, those inside a substitution included. */
  readonly patterns: readonly string[];
}

export interface Retry {
  readonly type: "retry";
  readonly attempt: number;
  readonly message: string;
  /** When the next try is due, in Unix milliseconds. */
  readonly next: number;
}

export interface Events {
  "session.status": { sessionID: string; status: { type: "busy" | "idle" } | Retry };
  "permission.asked": PermissionRequest;
  "permission.replied": { requestID: string };
  "question.asked": { id: string; sessionID: string };
  "question.replied": { requestID: string };
  "question.rejected": { requestID: string };
}

type Call<Request, Reply = unknown> = (
  request: Request,
  options: { throwOnError: true },
) => Promise<{ data: Reply }>;
type Nothing = Record<string, never>;
type About = { sessionID: string };

interface Turn extends About {
  readonly agent?: string | undefined;
  readonly variant?: string | undefined;
}

interface Prompt extends Turn {
  readonly parts: readonly { type: "text"; text: string }[];
  readonly model?: Model | undefined;
  /** Stores the message and calls no model. */
  readonly noReply: boolean;
}

/** It reaches opencode's server inside the process, so no port is needed. */
export interface Client {
  readonly session: {
    create: Call<Nothing, Conversation>;
    get: Call<About, Conversation>;
    messages: Call<About & { limit: number }, { info: { id: string } }[]>;
    /** Settles when the turn is over. */
    prompt: Call<Prompt>;
    command: Call<Turn & { command: string; arguments: string; model?: string | undefined }>;
    abort: Call<About>;
  };
  readonly command: { list: Call<Nothing, { name: string }[]> };
  readonly part: { update: Call<About & { messageID: string; partID: string; part: object }> };
  readonly permission: {
    reply: Call<{
      requestID: string;
      reply: "once" | "always" | "reject";
      message?: string | undefined;
    }>;
  };
  readonly question: { reply: Call<{ requestID: string; answers: string[][] }> };
  readonly app: { agents: Call<Nothing, { name: string; permission: Rule[] }[]> };
  readonly config: {
    get: Call<Nothing, { model?: string }>;
    providers: Call<Nothing, { providers: { id: string; models: Record<string, unknown> }[] }>;
  };
}

export interface Api {
  readonly client: Client;
  readonly event: {
    on<Type extends keyof Events>(
      type: Type,
      listener: (event: { properties: Events[Type] }) => void,
    ): void;
  };
  readonly route: {
    readonly current: { name: string; params?: { sessionID?: string } };
    navigate(name: "session", params: About): void;
  };
  readonly state: {
    readonly session: {
      get(id: string): Conversation | undefined;
      permission(id: string): readonly PermissionRequest[];
    };
  };
  readonly ui: { toast(toast: { variant: "error"; title: string; message: string }): void };
  readonly renderer: { destroy(): void };
  readonly lifecycle: { onDispose(listener: () => void): void };
}

/** By default the client hands back a failure as if it were a reply. */
export const OR_THROW = { throwOnError: true } as const;
