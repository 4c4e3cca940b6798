import { describe, expect, it } from "vitest";
import { raw, status, toSse } from "../support/engine.ts";
import { signaturesOf, typesOf, WEATHER } from "../support/items.ts";
import {
  about,
  added,
  argumentsDelta,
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
const TOKYO = weatherCall("Tokyo");
const QUESTION = { input: "Weather?", tools: [WEATHER] };
const PATCH = { type: "custom_tool_call", call_id: "call_up", name: "patch", input: "one" };
const SHELL = { type: "shell_call", id: "sh_up", call_id: "call_up", action: { commands: ["ls"] } };

const begun = (item, index, text) => [added(item, index), argumentsDelta(item, index, text)];
const endingAs = (fields) => [...streamOf(PARIS), terminal([{ ...PARIS, ...fields }])];
const anonymous = (item) => ({ ...item, id: undefined, call_id: undefined });

const CONTRADICTIONS = [
  ["ends with another name", endingAs({ name: "delete_all" })],
  ["ends with another namespace", endingAs({ namespace: "admin" })],
  ["ends with other arguments", endingAs({ arguments: TOKYO.arguments })],
  ["ends with fewer arguments", endingAs({ arguments: "{}" })],
  [
    "closes a call under another name",
    [...begun(PARIS, 0), done({ ...PARIS, name: "other" }), terminal([PARIS])],
  ],
  [
    "closes the arguments under another name",
    [
      ...begun(PARIS, 0),
      about(PARIS, 0, "function_call_arguments.done", {
        arguments: PARIS.arguments,
        name: "other",
      }),
      terminal([]),
    ],
  ],
  ["does not continue its deltas", [...begun(PARIS, 0, '{"town":'), terminal([PARIS])]],
  ["lists another call in place of the streamed one", [...streamOf(PARIS), terminal([TOKYO])]],
  ["lists only one of two calls", [...streamOf(PARIS, TOKYO), terminal([TOKYO])]],
  ["drops a whole call at the token limit", [...streamOf(PARIS, TOKYO), terminal([TOKYO], CUT)]],
  [
    "swaps the arguments of two call_ids",
    [
      ...streamOf(PARIS, TOKYO),
      terminal([
        { ...PARIS, arguments: TOKYO.arguments },
        { ...TOKYO, arguments: PARIS.arguments },
      ]),
    ],
  ],
  [
    "leaves no way to tell its calls apart",
    [...begun(PARIS, 0, "{"), ...begun(TOKYO, 1, "{"), terminal([TOKYO, PARIS].map(anonymous))],
  ],
  [
    "ends a custom call with other input",
    [...streamOf(PATCH), terminal([{ ...PATCH, input: "two" }])],
  ],
  [
    "ends a shell call with another command",
    [...streamOf(SHELL), terminal([{ ...SHELL, action: { commands: ["pwd"] } }])],
  ],
  ["lists a shell call in place of a call", [...streamOf(PARIS), terminal([SHELL])]],
  ["lists a call in place of a shell call", [...streamOf(SHELL), terminal([PARIS])]],
  ["completes without an item that it began", [added(SHELL), terminal([])]],
  ["ends with other text", [...streamOf(message()), terminal([message("Rainy.")])]],
];

const LIVE = { upstream: { stream_arguments: true } };

describe.each(CONTRADICTIONS)("an upstream that %s", (_, frames) => {
  it("fails a stream that has shown the call, with no call done and no second try", async () => {
    const { callsign, engine } = await startResponses([frames, replyOf(PARIS)], LIVE);
    const { events, response } = await callsign.stream(QUESTION);

    expect(response).toMatchObject({
      status: "failed",
      error: { code: "upstream_stream_mismatch" },
    });
    expect(events.filter(({ type, item }) => type.endsWith(".done") && item?.call_id)).toEqual([]);
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
    expect(engine.requests).toHaveLength(1);
  });

  it("is asked again for a JSON client, which gets only the second reply", async () => {
    const { callsign } = await startResponses([frames, replyOf(weatherCall("Oslo"))]);
    const response = await responseTo(callsign, QUESTION);

    expect(typesOf(response.output)).toEqual(["function_call"]);
    expect(signaturesOf(response)).toEqual(['get_weather({"city":"Oslo"})']);
    expect(await callsign.repairs()).toMatchObject({ retried: 1 });
  });
});

describe("shell calls that change their ids and their order", () => {
  it("are matched by their commands", async () => {
    const shells = ["ls", "pwd"].map((id) => ({ ...SHELL, id, action: { commands: [id] } }));
    const frames = [...streamOf(...shells), terminal(shells.toReversed().map(anonymous))];
    const { callsign } = await startResponses([frames]);
    const { response } = await callsign.stream(QUESTION);

    expect(response).toMatchObject({
      status: "completed",
      output: shells.map(({ action }) => ({ action })),
    });
  });
});

describe("a contradiction", () => {
  const frames = endingAs({ name: "delete_all" });

  it("that comes twice is a 502 which names both calls and the way out", async () => {
    const { callsign, engine } = await startResponses([frames]);
    const error = await failureOf(callsign, QUESTION);

    expect(error.code).toBe("upstream_stream_mismatch");
    expect(error.message).toMatch(/'mock'.*get_weather.*delete_all.*stream_tools: false/);
    expect(engine.requests).toHaveLength(2);
  });

  it("is retried for a streaming client that has seen no output", async () => {
    const unnamed = { ...PARIS, name: undefined };
    const unseen = [...begun(unnamed, 0), done({ ...unnamed, arguments: "{}" })];
    const { callsign } = await startResponses([unseen, replyOf(TOKYO)]);
    const { response } = await callsign.stream(QUESTION);

    expect(signaturesOf(response)).toEqual(['get_weather({"city":"Tokyo"})']);
    expect(await callsign.repairs()).toEqual({ retried: 1 });
  });

  it("adds nothing to its conversation", async () => {
    const { callsign } = await startResponses([frames]);
    const { id: conversation } = await callsign.post("/v1/conversations", {});
    await callsign.stream({ ...QUESTION, conversation });

    expect((await callsign.get(`/v1/conversations/${conversation}/items`)).data).toEqual([]);
  });
});

describe("an upstream whose streams keep contradicting themselves", () => {
  function unreliable(response, body) {
    if (body.stream) raw(toSse(endingAs({ name: "other" })))(response);
    else status(200, responseOf([message(), PARIS]))(response);
  }
  const warningsOf = ({ logs }) => logs.filter(({ msg }) => /unstreamed/.test(msg));

  it("is switched to unstreamed calls for tools, with one warning and a metric", async () => {
    const { callsign, engine } = await startResponses([unreliable], LIVE);
    const statuses = [];
    for (let turn = 0; turn < 5; turn++) {
      statuses.push((await callsign.stream(QUESTION)).response.status);
    }

    expect(statuses).toEqual(["failed", "failed", "failed", "completed", "completed"]);
    expect(warningsOf(callsign)).toMatchObject([{ level: 40, upstream: "mock" }]);
    const metrics = await callsign.get("/metrics");
    expect(metrics).toContain('callsign_stream_mismatches_total{upstream="mock"} 3');
    expect(metrics).toContain('callsign_tool_streaming_suspended{upstream="mock"} 1');

    await callsign.stream({ input: "No tools" });
    expect(engine.lastBody.stream).toBe(true);
  });

  it("is not switched by faults that can be repaired", async () => {
    const { callsign, engine } = await startResponses([endingAs({ call_id: "other" })]);
    for (let turn = 0; turn < 5; turn++) await callsign.stream(QUESTION);

    expect(engine.lastBody.stream).toBe(true);
    expect(warningsOf(callsign)).toEqual([]);
  });

  it.each(CLIENTS)(
    "serves a $client client from the start under stream_tools: false",
    async ({ stream }) => {
      const upstream = { stream_tools: false };
      const { callsign, engine } = await startResponses([unreliable], { upstream });
      const response = await responseTo(callsign, { ...QUESTION, stream });

      expect(typesOf(response.output)).toEqual(["message", "function_call"]);
      expect(engine.requests.map(({ body }) => body.stream)).toEqual([false]);
      expect(await callsign.repairs()).toEqual({});
      expect(warningsOf(callsign)).toEqual([]);
    },
  );
});
