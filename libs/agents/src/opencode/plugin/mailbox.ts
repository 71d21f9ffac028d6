import { take } from "../../mailbox.ts";
import { ORDERS_FILE, type Orders } from "./notes.ts";

/** Null unless this process is the one that a runner launched. */
export function takeOrders(mailbox: string): Orders | null {
  const text = take(mailbox, ORDERS_FILE);
  return text === null ? null : (JSON.parse(text) as Orders);
}
