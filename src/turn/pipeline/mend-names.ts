import type { Stage } from "./stage.ts";

/** Gives a function call the name of the only tool that it can mean. */
export const mendNames: Stage = (next, { tools, rules }) => ({
  openCall(start) {
    if (start.type !== "function_call" || tools.find(start)) return next.openCall(start);

    const qualified = tools.findQualified(start);
    const mends = rules.mendsCalls && !rules.streamsArguments;
    const tool = qualified ?? (mends ? tools.findNearest(start) : undefined);
    if (!tool) return next.openCall(start);

    next.repaired(qualified ? "name_qualified" : "name_mended");
    return next.openCall({ ...start, name: tool.name, namespace: tool.namespace });
  },
});
