import { isInChargeOf, nameOf, resolveSession } from "@bestir/core";
import {
  type Handlers,
  hostSubject,
  Refusal,
  type ReplyOf,
  type RequestOf,
  Unavailable,
  VIEWER_WAIT_MS,
  type ViewingOperations,
  viewerOperationName,
  viewingOperations,
} from "@bestir/protocol";
import type { RequestContext } from "./context.ts";

/** Shorter than the caller waits, so that it learns which host is silent. */
const HOST_TIMEOUT_MS = VIEWER_WAIT_MS + 2_500;

/** Passes screens and keys between a viewer and a terminal's host. It keeps nothing of them. */
export function viewing({ bus, replica }: RequestContext): Handlers<ViewingOperations> {
  function passOn<Name extends keyof ViewingOperations>(
    name: Name,
    request: RequestOf<ViewingOperations[Name]> & { host: string },
    as: string = name,
  ): Promise<ReplyOf<ViewingOperations[Name]>> {
    const { host } = request;
    return bus
      .request(hostSubject(host, as), viewingOperations[name], request, HOST_TIMEOUT_MS)
      .catch((error: unknown) => {
        throw error instanceof Unavailable ? new Unavailable(`host ${host} is silent`) : error;
      });
  }
  return {
    screen: (request) => passOn("screen", request),
    async attach(request) {
      const { caller = null, session: target } = request;
      if (caller !== null && target !== null) {
        await replica.catchUp();
        const session = resolveSession(replica.ledger, target, caller);
        // Keys that reach an agent answer its dialogs and pass for the user's own words.
        if (session.spec.agent !== "exec" || !isInChargeOf(caller, session)) {
          throw new Refusal(
            `Only a person may attach to ${nameOf(session)}. Use \`bestir screen\` or \`bestir send\`.`,
          );
        }
      }
      return passOn("attach", request);
    },
    viewer: (request) => passOn("viewer", request, viewerOperationName(request.viewer)),
  };
}
