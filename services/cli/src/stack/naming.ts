import { runningServices } from "@bestir/client";
import { type Home, listSubfolders, membershipOf } from "@bestir/machine";
import { firstIssue, NewHostName, Refusal } from "@bestir/protocol";
import { UsageError } from "../exit.ts";

/** Gives this host a name other than its machine's. Sessions belong to a name, so it must have none. */
export async function nameHost(home: Home, name: string): Promise<void> {
  const { error } = NewHostName.safeParse(name);
  if (error !== undefined) throw new UsageError(firstIssue(error));
  const before = await home.hostName();
  if (before === name) return;
  const work = [
    ...(await listSubfolders(home.sessions)),
    ...(await listSubfolders(home.terminals)),
  ];
  if (work.length > 0 || (await membershipOf(home)) !== null) {
    throw new Refusal(
      `This home is host ${before}, and its work or its token goes by that name. Leave --name out, or use a new BESTIR_HOME.`,
    );
  }
  if ((await runningServices(home)).length > 0) {
    throw new Refusal(`The stack is running as host ${before}. Run \`bestir down\` first.`);
  }
  await home.setHostName(name);
}
