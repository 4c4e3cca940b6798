import { describe, expect, it } from "vitest";
import { mcpSchema } from "../../src/hosted/mcp/settings.ts";
import { createHostedTools } from "../../src/hosted/registry.ts";
import { expandCompaction } from "../../src/turn/history/compaction.ts";
import { pairCalls } from "../../src/turn/history/pair-calls.ts";
import { Seal } from "../../src/turn/history/seal.ts";
import { unseal } from "../../src/turn/history/unseal.ts";
import { HostedTools } from "../../src/turn/tools/hosted-tools.ts";
import { lowerHistory } from "../../src/turn/tools/lower-history.ts";
import { Toolbox } from "../../src/turn/tools/toolbox.ts";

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
  it("is not copied on its way to being paired", async () => {
    const hosted = new HostedTools(createHostedTools({ mcp: mcpSchema.parse({}) }), {
      request: {},
    });
    expect(expandCompaction(context, seal)).toBe(context);
    expect(await unseal(context, seal, repaired)).toBe(context);
    expect(await hosted.readHistory(context)).toBe(context);
  });

  it("is not copied to be lowered", () => {
    const steps = pairCalls(context, "reject", repaired);
    expect(lowerHistory(steps, new Toolbox([]), repaired)).toBe(steps);
  });
});
