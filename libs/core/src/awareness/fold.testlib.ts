import {
  type AgentInfo,
  type GitInfo,
  RestoreRecord,
  type TerminalEnd,
  type TerminalEvent,
  TerminalFrame,
  TerminalState,
} from "@bestir/protocol";
import { type FrameResult, foldFrame } from "./fold.ts";
import { type Framed, frameDelta, frameEnd, frameSnapshot, startFramer } from "./framer.ts";
import { restoreRecordOf, seedFromRestore } from "./restore.ts";

export const FIRST_ID = "11111111-1111-4111-8111-111111111111";
export const SECOND_ID = "22222222-2222-4222-8222-222222222222";

export const agent = (sessionId: string, detail: Partial<AgentInfo> = {}): TerminalEvent => ({
  kind: "agent",
  agent: { value: { kind: "claude", sessionId, state: "thinking", ...detail } },
});
export const noAgent: TerminalEvent = { kind: "agent", agent: { value: null } };
export const unknownAgent: TerminalEvent = { kind: "agent", agent: "unknown" };
export const cd = (cwd: string): TerminalEvent => ({ kind: "cwd", cwd });
export const typed = (command: string, replayed = false): TerminalEvent => ({
  kind: "commandRun",
  command,
  replayed,
});
export const repo = (name: string): GitInfo => ({
  repoRoot: `/${name}`,
  mainRepoRoot: `/${name}`,
  repoName: name,
  isWorktree: false,
  branch: "main",
  remoteUrl: null,
});

const throughJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

/** A framer joined to a fold through the wire and stored formats, with a clock set by hand. */
export class Pipeline {
  now = 1_000_000;
  framer = startFramer("run-0", "/home");
  result: FrameResult = { state: undefined, touches: [] };
  private streamSeq = 0;
  private runs = 0;

  constructor() {
    this.snapshot();
  }

  get state(): TerminalState {
    if (!this.result.state) throw new Error("The fold holds no state");
    return this.result.state;
  }

  deliver(frame: unknown): FrameResult {
    const intake = { at: this.now, streamCreated: "first", streamSeq: ++this.streamSeq };
    const stored = this.result.state && TerminalState.parse(throughJson(this.result.state));
    this.result = foldFrame(stored, TerminalFrame.parse(throughJson(frame)), intake);
    return this.result;
  }

  send({ framer, frame }: Framed<TerminalFrame | null>): FrameResult {
    this.framer = framer;
    return frame ? this.deliver(frame) : { ...this.result, touches: [] };
  }

  observe(...events: TerminalEvent[]): FrameResult {
    return this.send(frameDelta(this.framer, events));
  }

  /** Frames the events and loses the frame. */
  lose(...events: TerminalEvent[]): void {
    this.framer = frameDelta(this.framer, events).framer;
  }

  snapshot(): FrameResult {
    return this.send(frameSnapshot(this.framer));
  }

  end(reason: TerminalEnd): FrameResult {
    return this.send(frameEnd(this.framer, reason));
  }

  restartProducer(...found: TerminalEvent[]): FrameResult {
    this.framer = startFramer(`run-${++this.runs}`, this.state.snapshot.cwd);
    this.lose(...found);
    return this.snapshot();
  }

  /** Leaves the fold with only what it had on disk. */
  restartBus(): void {
    const record = RestoreRecord.parse(throughJson(restoreRecordOf(this.state)));
    this.result = { state: seedFromRestore(record), touches: [] };
  }
}
