import { describe, expect, it } from "vitest";
import { lowerHosted } from "../../src/turn/hosted/hosted-history.ts";
import { HostedNames } from "../../src/turn/hosted/hosted-names.ts";
import { expandCompaction } from "../../src/turn/long-context/compaction-item.ts";
import { pairCalls } from "../../src/turn/pair-calls.ts";
import { Seal } from "../../src/turn/seal.ts";
import { lowerHistory } from "../../src/turn/tools/lowering/lower-history.ts";
import { Toolbox } from "../../src/turn/tools/lowering/toolbox.ts";
import { unseal } from "../../src/turn/unseal.ts";

const repaired = () => {};
const seal = new Seal(Buffer.alloc(32), "team");
const link = { call_id: "call_1", status: "completed" };
const context = {
  stored: [
    { item: { type: "message", id: "msg_1", role: "user", content: [] } },
    { item: { type: "function_call", id: "fc_1", name: "look", arguments: "{}", ...link } },
  ],
  input: [{ item: { type: "function_call_output", id: "fco_1", output: "Sun", ...link } }],
};

describe("a history of messages and function calls", () => {
  it("is not copied on its way to being paired", () => {
    const leniency = { unansweredCalls: "reject", repaired };
    expect(expandCompaction(context, seal)).toBe(context);
    expect(unseal(context, seal, repaired)).toBe(context);
    expect(lowerHosted(context, new Set(), new HostedNames([], context), leniency).context).toBe(
      context,
    );
  });

  it("is not copied to be lowered", () => {
    const steps = pairCalls(context, "reject", repaired);
    expect(lowerHistory(steps, new Toolbox([]), repaired)).toBe(steps);
  });
});
