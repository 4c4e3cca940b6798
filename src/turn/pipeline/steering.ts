import type { OtherWriter, TextWriter } from "../backend.ts";
import { BufferedText, dropItem } from "../detached-writers.ts";
import { awaitsClient } from "../tools/client-calls.ts";
import type { Stage } from "./stage.ts";

/**
 * Ends a reply between two items when the client has sent a steer. A reply that has a call for the
 * client runs to its end, because only that shows the call to be whole.
 */
export const stopWhenSteered: Stage = (next, { call, isSteered }) => {
  if (!isSteered) return undefined;

  const controller = new AbortController();
  const { signal } = controller;
  const texts: TextWriter[] = [];
  const openOthers = new Set<OtherWriter>();
  let hasClientCall = false;

  function stopIfSteered(): boolean {
    const isBetweenItems = openOthers.size === 0 && texts.every(({ isClosed }) => isClosed);
    if (!hasClientCall && isBetweenItems && isSteered?.()) controller.abort();
    return signal.aborted;
  }

  stopIfSteered();
  return {
    stop: { signal, ending: { reason: "steered" } },

    openText(start) {
      if (stopIfSteered()) return new BufferedText(start);
      const writer = next.openText(start);
      texts.push(writer);
      return writer;
    },

    openCall(start) {
      if (stopIfSteered()) return dropItem();
      hasClientCall = true;
      return next.openCall(start);
    },

    openOther(item) {
      const isForClient = awaitsClient(item, call.tools);
      // A hosted tool is already running when it is announced, so it must not be cancelled.
      if (isForClient ? stopIfSteered() : signal.aborted) return dropItem();
      hasClientCall ||= isForClient;

      const writer = next.openOther(item);
      openOthers.add(writer);
      return {
        native: writer.native,
        relay: (event) => writer.relay(event),
        close(fields) {
          openOthers.delete(writer);
          writer.close(fields);
        },
      };
    },
  };
};
