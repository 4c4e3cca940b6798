import { describe, expect, it } from "vitest";
import { signaturesOf, typesOf, WEATHER } from "../support/items.ts";
import {
  added,
  argumentsDelta,
  CREATED,
  done,
  eventsOf,
  message,
  replyOf,
  streamOf,
  terminal,
  weatherCall,
} from "../support/responses-frames.ts";
import { CLIENTS, responseTo, startResponses } from "../support/responses-upstream.ts";

describe.each(CLIENTS)("for a $client client", ({ stream }) => {
  it.each([
    ["max_messages", "max_messages"],
    ["stop", "stop"],
    ["length", "max_output_tokens"],
    [undefined, "max_output_tokens"],
  ])("the incomplete reason %s is given as %s", async (given, reason) => {
    const fields = { status: "incomplete", incomplete_details: { reason: given } };
    const { callsign } = await startResponses([
      [...streamOf(message()), terminal([message()], fields)],
    ]);

    expect(await responseTo(callsign, { input: "Hi", stream })).toMatchObject({
      status: "incomplete",
      incomplete_details: { reason },
    });
  });

  const CONTAINER = { type: "shell", environment: { type: "container_auto" } };
  const SEARCH = { type: "tool_search_call", id: "ts_up", arguments: {}, status: "completed" };
  const SHELL = { type: "shell_call", id: "sh_up", call_id: "call_sh", status: "completed" };

  async function oneCallAfter(offered, item) {
    const { callsign } = await startResponses([replyOf(item, weatherCall("Paris"))], {
      upstream: { native_tools: true },
    });
    const request = { input: "Hi", tools: [offered, WEATHER], parallel_tool_calls: false, stream };
    return typesOf((await responseTo(callsign, request)).output);
  }

  it.each([
    [{ type: "tool_search" }, { ...SEARCH, execution: "server", call_id: null }],
    [{ type: "tool_search" }, SEARCH],
    [CONTAINER, { ...SHELL, environment: { type: "container_reference", container_id: "c" } }],
    [CONTAINER, SHELL],
  ])("the upstream's own run of %j does not use up the one call", async (offered, item) => {
    expect(await oneCallAfter(offered, item)).toEqual([item.type, "function_call"]);
  });

  it.each([
    [
      { type: "tool_search", execution: "client" },
      { ...SEARCH, execution: "client", call_id: "c" },
    ],
    [{ type: "shell" }, SHELL],
  ])("a call of %j that the client runs does", async (offered, item) => {
    expect(await oneCallAfter(offered, item)).toEqual([item.type]);
  });

  it.each([
    ["more deltas", ["{}", "{", '"city":"Paris"', "}"], '{"city":"Paris"}'],
    ["the done event", ["{}"], '{"city":"Paris"}'],
    ["nothing", ["{}"], "{}"],
  ])("a first delta of {} and then %s give the call", async (_, deltas, text) => {
    const call = weatherCall("Paris", { arguments: text });
    const pieces = deltas.map((delta) => argumentsDelta(call, 0, delta));
    const { callsign } = await startResponses([
      [CREATED, added(call), ...pieces, done(call), terminal([call])],
    ]);

    const response = await responseTo(callsign, { input: "Hi", tools: [WEATHER], stream });
    expect([response.status, ...signaturesOf(response)]).toEqual([
      "completed",
      `get_weather(${text})`,
    ]);
  });
});

it("an annotation that comes before its text belongs to that text", async () => {
  const cited = {
    type: "url_citation",
    url: "https://example.com",
    title: "A",
    start_index: 0,
    end_index: 1,
  };
  const item = message("Hi");
  item.content[0].annotations = [cited];
  const events = eventsOf(item);
  const [early] = events.splice(
    events.findIndex(({ type }) => type.includes("annotation")),
    1,
  );
  events.splice(2, 0, early);

  const { callsign } = await startResponses([[CREATED, ...events, terminal([item])]]);
  const { response } = await callsign.stream({ input: "Hi" });
  expect(response.output[0].content).toMatchObject([{ text: "Hi", annotations: [cited] }]);
});
