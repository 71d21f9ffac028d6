import { Replica, stayConnected } from "@bestir/bus";
import { Reconciler, type Service } from "@bestir/host";
import { deskOperations, deskSubject } from "@bestir/protocol";
import { queries } from "./queries.ts";
import { Router } from "./router.ts";
import { Sightings } from "./sightings.ts";
import { writes } from "./writes.ts";

export const wakeRouter: Service = {
  name: "wake-router",
  description:
    "Decides each item's outcome, mints each wake once, and answers requests about the fleet.",
  serve: (context) =>
    stayConnected(context, async ({ bus, defer }) => {
      const replica = await Replica.open(bus, context.log);
      const router = new Router(replica, context.log);

      const reconciler = new Reconciler(async (id) => {
        await router.settle(id);
        return null;
      }, context.log);
      defer(() => reconciler.stop());
      replica.watch(({ id, spec }) => {
        reconciler.touch(id);
        // A parent's `done` may have been waiting on this child.
        if (spec.parent !== null) reconciler.touch(spec.parent);
      });

      bus.serve(deskOperations, (operation) => deskSubject("*", operation), {
        ...writes(bus, replica, router),
        ...queries(replica, await Sightings.open(bus)),
      });
    }),
};
