import { ApprovalMailbox, adapterFor } from "@bestir/agents";
import {
  type AgentState,
  type ObservedState,
  openApprovals,
  type SeenApproval,
  type Session,
} from "@bestir/core";
import { derivedId } from "@bestir/machine";

export function approvalMailbox(session: Session, folder: string): ApprovalMailbox {
  const { readApproval = () => null } = adapterFor(session.spec.agent).conversations ?? {};
  return new ApprovalMailbox(folder, readApproval);
}

/** Sets what an agent waits on beside what the log has. `folder` is its terminal's. */
export async function seenApprovals(
  session: Session,
  agent: AgentState,
  folder: string,
): Promise<ObservedState["approvals"]> {
  const mailbox = approvalMailbox(session, folder);
  const open: SeenApproval[] = [];
  for (const seen of agent.approvals ?? []) {
    const id = derivedId("approval", folder, seen.name);
    const stored = session.approvals.findLast(({ entry }) => entry.id === id);
    const asked = stored === undefined ? await mailbox.read(seen.name) : undefined;
    // One that is closed, or that Bestir cannot answer, must not keep the agent from its own dialog.
    if (asked === null || stored?.closing) await mailbox.withdraw(seen.name);
    else open.push({ ...seen, id, ...(asked && { asked }) });
  }
  // This is read last, since an approval that is taken gets its mark before it leaves the mailbox.
  const taken: string[] = [];
  for (const { entry } of openApprovals(session)) {
    if (await mailbox.wasTaken(entry.name)) taken.push(entry.id);
  }
  return { open, taken };
}
