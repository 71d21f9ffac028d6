import { isCommand, isInChargeOf, nameOf, resolveSession } from "@bestir/core";
import {
  hostSubject,
  type Operations,
  operations,
  Refusal,
  type ReplyOf,
  type RequestOf,
  Unavailable,
  VIEWER_WAIT_MS,
  viewerOperationName,
} from "@bestir/protocol";
import type { HandlersOf, RequestContext } from "./context.ts";

/** Shorter than the caller waits, so that it learns which host is silent. */
const HOST_TIMEOUT_MS = VIEWER_WAIT_MS + 2_500;

type Viewing = "screen" | "attach" | "viewer";

/** Passes screens and keys between a viewer and a terminal's host. It keeps nothing of them. */
export function viewing({ bus, replica }: RequestContext): HandlersOf<Viewing> {
  function passOn<Name extends Viewing>(
    name: Name,
    request: RequestOf<Operations[Name]> & { host: string },
    as: string = name,
  ): Promise<ReplyOf<Operations[Name]>> {
    const { host } = request;
    return bus
      .request(hostSubject(host, as), operations[name], request, HOST_TIMEOUT_MS)
      .catch((error: unknown) => {
        throw error instanceof Unavailable ? new Unavailable(`host ${host} is silent`) : error;
      });
  }
  return {
    screen: (request) => passOn("screen", request),
    async attach(request) {
      const { caller, session: target } = request;
      if (caller !== null && target !== null) {
        await replica.catchUp();
        const session = resolveSession(replica.ledger, target, caller);
        // Keys that reach an agent answer its dialogs and pass for the user's own words.
        if (!isCommand(session) || !isInChargeOf(caller, session)) {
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
