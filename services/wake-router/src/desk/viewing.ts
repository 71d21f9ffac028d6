import type { Bus } from "@bestir/bus";
import {
  type Handlers,
  hostSubject,
  type ReplyOf,
  type RequestOf,
  Unavailable,
  VIEWER_WAIT_MS,
  type ViewingOperations,
  viewerOperationName,
  viewingOperations,
} from "@bestir/protocol";

/** Shorter than the caller waits, so that it learns which host is silent. */
const HOST_TIMEOUT_MS = VIEWER_WAIT_MS + 2_500;

/** Passes screens and keys between a viewer and a terminal's host. It keeps nothing of them. */
export function viewing(bus: Bus): Handlers<ViewingOperations> {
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
    attach: (request) => passOn("attach", request),
    viewer: (request) => passOn("viewer", request, viewerOperationName(request.viewer)),
  };
}
