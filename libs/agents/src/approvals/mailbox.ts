// The runner's side of the files that `files.ts` describes.
import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { open, readFile, rm } from "node:fs/promises";
import type { AgentState, SeenApproval } from "@bestir/core";
import { ifPresent, isPresent, listFolderQuickly } from "@bestir/machine";
import type { AskedApproval, Decision } from "@bestir/protocol";
import { writeWhole } from "../mailbox.ts";
import { parseOrNull } from "../transcript.ts";
import { approvalFile } from "./files.ts";

/** Reads what one kind of agent asks. Null for anything that only its terminal can answer. */
export type ApprovalReader = (asked: unknown) => ReadApproval | null;

export interface ReadApproval<Reply = unknown> extends AskedApproval {
  /** What to hand the agent, given a decision for each part. */
  replyTo(first: Decision, all: readonly Decision[]): Reply;
}

/** The names of the approvals that wait in a mailbox. */
export async function approvalsIn(mailbox: string): Promise<string[]> {
  return (await listFolderQuickly(mailbox)).flatMap(
    (file) => /^(ask-.*)\.approval$/.exec(file)?.[1] ?? [],
  );
}

/** For an agent that shows a dialog for each. */
export async function withApprovals(state: AgentState, mailbox: string): Promise<AgentState> {
  const names = await approvalsIn(mailbox);
  if (names.length === 0) return state;
  return { ...state, approvals: names.map((name) => ({ name, isHidden: false })) };
}

export class ApprovalMailbox {
  readonly #folder: string;
  readonly #reader: ApprovalReader;

  constructor(folder: string, reader: ApprovalReader) {
    this.#folder = folder;
    this.#reader = reader;
  }

  /** Null if it has gone, or is one for the terminal. */
  async read(name: string): Promise<SeenApproval["asked"] | null> {
    const read = await this.#read(name);
    if (read === null) return null;
    const { kind, parts, widerScope, takesNoReason } = read;
    const fingerprint = createHash("sha256")
      .update(JSON.stringify([kind, parts, widerScope]))
      .digest("hex");
    return { kind, parts, widerScope, takesNoReason, fingerprint };
  }

  async wasTaken(name: string): Promise<boolean> {
    return isPresent(approvalFile(this.#folder, name, "taken"));
  }

  /** It may be repeated, since the decisions never change. */
  async decide(name: string, [first, ...rest]: readonly Decision[]): Promise<void> {
    const read = await this.#read(name);
    if (read === null || first === undefined) return;
    writeWhole(approvalFile(this.#folder, name, "decision"), read.replyTo(first, [first, ...rest]));
    await this.#ring(name);
  }

  /** Leaves it to the agent's own dialog. */
  async withdraw(name: string): Promise<void> {
    await rm(approvalFile(this.#folder, name, "approval"), { force: true });
    await this.#ring(name);
  }

  async #read(name: string): Promise<ReadApproval | null> {
    const text = await ifPresent(readFile(approvalFile(this.#folder, name, "approval"), "utf8"));
    return text === null ? null : this.#reader(parseOrNull(text));
  }

  /** A shell script sleeps on a FIFO. Whatever else waits watches the folder. */
  async #ring(name: string): Promise<void> {
    const flags = constants.O_RDWR | constants.O_NONBLOCK;
    const bell = await ifPresent(open(approvalFile(this.#folder, name, "bell"), flags));
    await bell?.write("\n").finally(() => bell.close());
  }
}
