import { describe, expect, it, vi } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { held, raw, toSse } from "../support/engine.ts";
import { attemptMessage, WEATHER_TOOL } from "../support/messages.ts";
import { chatFrames, chunk, ERROR_CHUNK, opening, piece } from "./build-chunks.ts";
import { checkText } from "./run-check.ts";

const TOOL = { type: "function", name: "get_weather", parameters: WEATHER_TOOL.input_schema };

const calling = (...deltas) => chatFrames("tool_calls", ...deltas);
const call = calling(opening(0, "a"), piece(0, '{"city":"Paris"}'));
const untyped = calling(opening(0, "a", { type: undefined }), piece(0, "{}"));

const TURNS = {
  Responses: (callsign) => callsign.attempt({ input: "Hi", tools: [TOOL], stream: true }),
  Messages: (callsign) => attemptMessage(callsign, { tools: [WEATHER_TOOL], stream: true }),
};

describe.each(Object.entries(TURNS))("the trace of a %s turn on a Chat upstream", (_, turn) => {
  async function checkTurn(answer) {
    const { callsign } = await startWithEngine([answer], { traces: { capture: "all" } });
    await turn(callsign);

    const { id } = await vi.waitUntil(
      async () => (await callsign.get("/console/api/traces")).rows[0],
    );
    return checkText((await callsign.request("GET", `/console/api/traces/${id}`)).text);
  }

  it.each([
    ["is sound", call, []],
    ["never sends [DONE]", call.slice(0, -1), []],
    ["reports a failure", held([...call.slice(0, 2), ERROR_CHUNK]), []],
    ["gives a call no type", untyped, ["chat-call-identified"]],
    ["breaks off", raw(toSse([call[0], chunk({ content: "Hi" })])), ["chat-finish-present"]],
    [
      "gives a call no type and breaks off",
      raw(toSse(untyped.slice(0, 2))),
      ["chat-call-identified", "chat-finish-present"],
    ],
    [
      "is hung up on for text after whole arguments",
      held([...call.slice(0, 3), chunk(piece(0, "x"))]),
      ["chat-call-arguments"],
    ],
    [
      "is hung up on for a number as content",
      held([call[0], chunk({ content: 1 })]),
      ["chat-content-text"],
    ],
  ])("that %s has just the faults that it should", async (_, answer, broken) => {
    const { code, results, ...report } = await checkTurn(answer);

    expect([code, report.broken]).toEqual([broken.length > 0 ? 1 : 0, broken]);
    expect(results['upstream "mock", exchange 1']).toBe(code ? "failed" : "passed");
    expect(results.callsign).not.toBe("failed");
  });
});
