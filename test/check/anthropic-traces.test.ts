import { describe, expect, it, vi } from "vitest";
import { startAnthropic } from "../support/anthropic-engine.ts";
import { held } from "../support/engine.ts";
import { callBlock, ERROR, messageEvents, textBlock } from "./build-messages.ts";
import { checkText } from "./run-check.ts";

const TOOL = { type: "function", name: "get_weather", parameters: { type: "object" } };

const text = messageEvents("end_turn", [textBlock("Hi")]);
const holding = (events) => (response) => held(events)(response);

describe("the trace of a turn on an anthropic upstream", () => {
  it.each([
    ["is sound", messageEvents("tool_use", [callBlock("toolu_1")]), []],
    ["reports a failure", holding([...text.slice(0, 3), ERROR]), []],
    ["breaks off", text.slice(0, 3), ["messages-end-present"]],
    [
      "says end_turn after a call",
      messageEvents("end_turn", [callBlock("toolu_1")]),
      ["messages-stop-agrees"],
    ],
    [
      "is hung up on for a delta without a block",
      holding([...text.slice(0, 3), { ...text[2], index: 7 }]),
      ["messages-block-open"],
    ],
    [
      "is hung up on for a second start",
      holding([...text.slice(0, 3), text[0]]),
      ["messages-start-first"],
    ],
  ])("that %s has just the faults that it should", async (_, answer, broken) => {
    const { callsign } = await startAnthropic([answer], { traces: { capture: "all" } });
    await callsign.attempt({ input: "Hi", tools: [TOOL], stream: true });
    const { id } = await vi.waitUntil(
      async () => (await callsign.get("/console/api/traces")).rows[0],
      10_000,
    );
    const trace = await callsign.request("GET", `/console/api/traces/${id}`);
    const { code, results, ...report } = await checkText(trace.text);

    expect([code, report.broken]).toEqual([broken.length > 0 ? 1 : 0, broken]);
    expect(results['upstream "mock", exchange 1']).toBe(code ? "failed" : "passed");
    expect(results.callsign).not.toBe("failed");
  });
});
