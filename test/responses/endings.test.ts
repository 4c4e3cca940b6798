import { describe, expect, it } from "vitest";
import { held, status, toSse } from "../support/engine.ts";
import { call, callsOf, output, textOf, typesOf, WEATHER } from "../support/items.ts";
import {
  added,
  argumentsDelta,
  CREATED,
  CUT,
  done,
  message,
  replyOf,
  responseOf,
  streamOf,
  terminal,
  weatherCall,
} from "../support/responses-frames.ts";
import { CLIENTS, failureOf, responseTo, startResponses } from "../support/responses-upstream.ts";

const PARIS = weatherCall("Paris");
const QUESTION = { input: "Weather?", tools: [WEATHER] };
const SO_FAR = streamOf(message(), PARIS);
const BUSY = { code: "overloaded", message: "Too busy" };

function brokenSocket(response) {
  response.writeHead(200).write(toSse(SO_FAR), () => response.destroy());
}

describe.each(CLIENTS)("for a $client client", ({ stream }) => {
  it.each([
    ["a stream that just ends", SO_FAR, "server_error", /without a terminal event/],
    ["[DONE] without a terminal event", [...SO_FAR, "[DONE]"], "server_error", /terminal event/],
    ["a broken socket", brokenSocket, "server_error", /broke off/],
    ["half an event", [...SO_FAR, '{"type":"response.comp'], "server_error", /not whole JSON/],
    ["a flat error event", [...SO_FAR, { type: "error", ...BUSY }], BUSY.code, /Too busy/],
    ["a nested error event", [...SO_FAR, { type: "error", error: BUSY }], BUSY.code, /Too busy/],
    [
      "a failed response with a wrong sequence number",
      [...SO_FAR, { ...terminal([], { status: "failed", error: BUSY }), sequence_number: 0 }],
      BUSY.code,
      /Too busy/,
    ],
    ["a bare failure event", [...SO_FAR, { type: "response.failed" }], "server_error", /'failed'/],
    [
      "a completed event around a failed response",
      [...SO_FAR, { ...terminal([], { status: "failed" }), type: "response.completed" }],
      "server_error",
      /'failed'/,
    ],
    [
      "a cancelled response",
      [...SO_FAR, terminal([], { status: "cancelled" })],
      "server_error",
      /'cancelled'/,
    ],
    ["an error body under 200", status(200, { error: BUSY }), BUSY.code, /Too busy/],
    [
      "a body still queued",
      status(200, responseOf([], { status: "queued" })),
      "server_error",
      /queued/,
    ],
    ["a call without a name", replyOf({ ...PARIS, name: "" }), "server_error", /without a name/],
    [
      "malformed arguments on a clean finish",
      replyOf({ ...PARIS, arguments: '{"city":' }),
      "invalid_tool_call",
      /get_weather/,
    ],
  ])("%s is a failure", async (_, answer, code, words) => {
    const { callsign } = await startResponses([answer]);
    const error = await failureOf(callsign, { ...QUESTION, stream });
    expect(error).toMatchObject({ code, message: expect.stringMatching(words) });
  });

  it.each([
    [422, { message: "Bad schema", param: "tools" }, 400, "invalid_prompt"],
    [429, { message: "Slow down" }, 429, "rate_limit_exceeded"],
    [500, { message: "Oops" }, 502, "server_error"],
  ])("an upstream's %i is an HTTP error", async (given, error, expected, code) => {
    const { callsign } = await startResponses([status(given, { error })]);
    const reply = await callsign.attempt({ ...QUESTION, stream });
    expect(reply).toMatchObject({ status: expected, error: { code, param: error.param ?? null } });
  });

  it("the terminal event ends the turn, whatever the connection does next", async () => {
    const lingering = held([...replyOf(message()), { type: "error", ...BUSY }]);
    const { callsign } = await startResponses([lingering]);
    expect((await responseTo(callsign, { ...QUESTION, stream })).status).toBe("completed");
  });

  it.each(["max_output_tokens", "content_filter"])(
    "text cut by %s is incomplete",
    async (reason) => {
      const ending = { status: "incomplete", incomplete_details: { reason } };
      const frames = [...streamOf(message("Sun")), terminal([message("Sun")], ending)];
      const { callsign } = await startResponses([frames]);
      const response = await responseTo(callsign, { ...QUESTION, stream });

      expect(response).toMatchObject({ ...ending, output: [{ status: "incomplete" }] });
      expect(textOf(response)).toBe("Sun");
    },
  );

  const half = weatherCall("Tokyo", { arguments: '{"city":"To', status: "incomplete" });
  const hidden = { ...half, status: "completed" };
  const upToCut = [...streamOf(PARIS), added(half, 1), argumentsDelta(half, 1)];
  const allTokens = { usage: { input_tokens: 1, output_tokens: 20 } };

  it.each([
    ["reports is no repair", { ...allTokens, ...CUT }, {}],
    ["shows only in its usage is a repair", allTokens, { cut_unreported: 1 }],
  ])("a cut that the upstream %s", async (_, ending, repairs) => {
    const frames = [...streamOf(message("Sun")), terminal([message("Sun")], ending)];
    const { callsign } = await startResponses([frames]);
    const response = await responseTo(callsign, { ...QUESTION, max_output_tokens: 20, stream });

    expect(response).toMatchObject(CUT);
    expect(await callsign.repairs()).toEqual(repairs);
  });

  it.each([
    ["reports", [...upToCut, done(half, 1), terminal([PARIS, half], CUT)]],
    ["leaves out of its terminal response", [...upToCut, terminal([PARIS], CUT)]],
    ["reports only on the call", [...upToCut, terminal([PARIS, half])]],
    [
      "shows only in its usage",
      [...upToCut, done(hidden, 1), terminal([PARIS, hidden], allTokens)],
    ],
    ["reports unstreamed", status(200, responseOf([PARIS, half], CUT))],
  ])("a cut call that the upstream %s is incomplete and needs no output", async (_, answer) => {
    const { callsign, engine } = await startResponses([answer, replyOf(message())]);
    const response = await responseTo(callsign, { ...QUESTION, max_output_tokens: 20, stream });
    expect(response).toMatchObject({
      ...CUT,
      output: [
        { status: "completed", arguments: PARIS.arguments },
        { status: "incomplete", arguments: half.arguments },
      ],
    });

    const input = [output(callsOf(response)[0].call_id)];
    await callsign.create({ previous_response_id: response.id, input });
    expect(engine.lastBody.input.slice(1)).toEqual([
      call(PARIS.call_id, PARIS.arguments),
      output(PARIS.call_id),
    ]);
  });

  it("a call that was cut before its arguments is not given empty ones", async () => {
    const { callsign } = await startResponses([[CREATED, added(PARIS), terminal([], CUT)]]);
    const response = await responseTo(callsign, { ...QUESTION, stream });
    expect(response).toMatchObject({ ...CUT, output: [{ status: "incomplete", arguments: "" }] });
  });

  it("a call that was cut before its name is left out", async () => {
    const frames = [CREATED, added({ ...PARIS, name: "" }), terminal([], CUT)];
    const { callsign } = await startResponses([frames]);
    const response = await responseTo(callsign, { ...QUESTION, stream });
    expect(response).toMatchObject({ ...CUT, output: [] });
  });
});

describe("a call that the upstream has closed", () => {
  it("is not done for the client until the terminal response has confirmed it", async () => {
    const answer = held(streamOf(PARIS, message()), [terminal([PARIS, message()])]);
    const { callsign } = await startResponses([answer]);
    const stream = await callsign.open(QUESTION);

    await stream.until("response.output_text.delta");
    expect(typesOf(stream.events).filter((type) => type.endsWith(".done"))).toEqual([]);
    answer.release();
    expect(callsOf(await stream.end())).toMatchObject([{ status: "completed" }]);
  });
});
