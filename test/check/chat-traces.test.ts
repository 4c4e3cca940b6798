import { describe, expect, it, vi } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { held, raw, status, toSse } from "../support/engine.ts";
import { attemptMessage, createMessage, WEATHER_TOOL } from "../support/messages.ts";
import { chatFrames, chunk, ERROR_CHUNK, opening, piece } from "./build-chunks.ts";
import { checkText } from "./run-check.ts";

const TOOL = { type: "function", name: "get_weather", parameters: WEATHER_TOOL.input_schema };

const RENAMED = { function: { name: "leap" } };

const calling = (...deltas) => chatFrames("tool_calls", ...deltas);
const call = calling(opening(0, "a"), piece(0, '{"city":"Paris"}'));
const untyped = calling(opening(0, "a", { type: undefined }), piece(0, "{}"));

const TURNS = {
  Responses: (callsign) => callsign.attempt({ input: "Hi", tools: [TOOL], stream: true }),
  Messages: (callsign) => attemptMessage(callsign, { tools: [WEATHER_TOOL], stream: true }),
};

async function checkTurn(answer, turn) {
  const traces = { capture: "all", unstored: true };
  const { callsign, engine } = await startWithEngine([answer], { traces });
  engine.list({ id: "test-model" });
  await turn(callsign);

  const { id } = await vi.waitUntil(
    async () => (await callsign.get("/console/api/traces")).rows[0],
    10_000,
  );
  return checkText((await callsign.request("GET", `/console/api/traces/${id}`)).text);
}

describe.each(Object.entries(TURNS))("the trace of a %s turn on a Chat upstream", (_, turn) => {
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
      "is hung up on for renaming a call",
      held([...call.slice(0, 2), chunk(piece(0, "{")), chunk(opening(0, "a", RENAMED))]),
      ["chat-call-named-once"],
    ],
    [
      "ends with [DONE] alone",
      [call[0], chunk({ content: "Hi" }), "[DONE]"],
      ["chat-finish-present"],
    ],
    [
      "is hung up on for a number as content",
      held([call[0], chunk({ content: 1 })]),
      ["chat-content-text"],
    ],
  ])("that %s has just the faults that it should", async (_, answer, broken) => {
    const { code, results, ...report } = await checkTurn(answer, turn);

    expect([code, report.broken]).toEqual([broken.length > 0 ? 1 : 0, broken]);
    expect(results['upstream "mock", exchange 1']).toBe(code ? "failed" : "passed");
    expect(results.callsign).not.toBe("failed");
  });
});

it("the trace of a turn that ends at a stop sequence blames no upstream for its missing end", async () => {
  const endless = held([call[0], ...Array(30).fill(chunk({ content: "Hi. " }))]);
  // Having hung up before the usage came, Callsign asks the engine to count the prompt.
  const answer = (response, body) => (body?.stream ? endless : status(404, {}))(response);
  const { code, results } = await checkTurn(answer, (callsign) =>
    createMessage(callsign, { stop_sequences: ["."], stream: true }),
  );

  expect([code, Object.values(results)]).toEqual([0, ["passed", "passed"]]);
});
