import { lacksCheckout } from "@bestir/core";
import type { SessionView } from "@bestir/protocol";
import { useEffect } from "preact/hooks";
import { usePage } from "../page.ts";

/** Keeps the session's branch and pull request known for as long as the component shows. */
export function useCheckout(session: SessionView | null): void {
  const { checkouts } = usePage().fleet;
  const lacking = session !== null && lacksCheckout(session) ? session : null;
  useEffect(() => (lacking === null ? undefined : checkouts.want(lacking)), [lacking?.id]);
}
