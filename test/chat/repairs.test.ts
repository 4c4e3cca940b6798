import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { assistant, call, output, user, WEATHER } from "../support/items.ts";

const loop = (...more) => [user("Weather?"), call("call_1", ...more), output("call_1")];

const CASES = {
  name_qualified: {
    request: { tools: [{ type: "namespace", name: "sky", description: "", tools: [WEATHER] }] },
    frames: callsReply(["sky.get_weather", "{}"]),
  },
  input_misnamed: {
    request: { tools: [{ type: "custom", name: "run" }] },
    frames: callsReply(["run", '{"code":"ls"}']),
  },
  history_arguments_invalid: { input: loop('{"city":') },
  history_name_invalid: { input: loop("{}", "get the weather") },
  history_item_omitted: { input: [{ type: "acme:note" }, user("Hi")] },
  history_text_invalid: { input: "Half of a sun: \ud83c" },
  reasoning_filled: { input: loop(), upstream: { missing_reasoning: "" } },
  signature_filled: { input: loop(), upstream: { missing_signature: "skip" } },
  assistant_inserted: {
    input: [...loop(), user("And?")],
    upstream: { assistant_after_tool: true },
  },
  user_inserted: {
    input: [user("Hi"), assistant("Hel")],
    upstream: { user_after_assistant: true },
  },
};

describe("a repair to a history or to a lowered call", () => {
  it.each(Object.entries(CASES))("is counted by its own name alone: %s", async (kind, given) => {
    const { input = "Hi", frames = textReply(), upstream, request } = given;
    const { callsign } = await startWithEngine([frames], { upstream });

    expect((await callsign.create({ input, ...request })).status).toBe("completed");
    const counted = Object.entries(await callsign.repairs()).filter(([, count]) => count > 0);
    expect(counted).toEqual([[kind, 1]]);
  });
});
