import { Refusal } from "@bestir/protocol";

/** For what changes the whole fleet, and so would escape every limit on a session. */
export function refuseSession(caller: string | null, act: string): void {
  if (caller !== null) throw new Refusal(`Only a person may ${act}. Ask the user to run this.`);
}
