import { describe, expect, it } from "vitest";
import { startGemini } from "../support/gemini-engine.ts";
import {
  callPart,
  calls,
  callsAll,
  finish,
  frame,
  say,
  says,
  think,
} from "../support/gemini-frames.ts";
import { callsOf, signaturesOf, textOf, tool, typesOf, WEATHER } from "../support/items.ts";
import { CLIENTS, failureOf, responseTo } from "../support/responses-upstream.ts";

const ASK = { input: "Hi", tools: [WEATHER, tool("any")] };
const NO_RETRIES = { failover: { retries: 0 } };
const OSLO = frame(callPart("get_weather", { city: "Oslo" }));
const doneCalls = (response) => callsOf(response).filter(({ status }) => status === "completed");

const FILTERS = [
  "SAFETY",
  "RECITATION",
  "LANGUAGE",
  "BLOCKLIST",
  "PROHIBITED_CONTENT",
  "SPII",
  "MODEL_ARMOR",
  "ESCALATION",
  "IMAGE_SAFETY",
  "IMAGE_PROHIBITED_CONTENT",
  "IMAGE_RECITATION",
];
const FAILURES = [
  "OTHER",
  "TOO_MANY_TOOL_CALLS",
  "MALFORMED_RESPONSE",
  "MISSING_THOUGHT_SIGNATURE",
  "PUP_LIMITED_DISABLED",
  "NO_IMAGE",
  "IMAGE_OTHER",
];

describe.each(CLIENTS)("for a $client client", ({ stream }) => {
  it.each([
    ...FILTERS.map((reason) => [reason, "content_filter"]),
    ["MAX_TOKENS", "max_output_tokens"],
    ["CONTINUATION", "max_output_tokens"],
    ["NEW_REASON", "new_reason"],
  ])("%s is incomplete for %s, and releases no call", async (given, reason) => {
    const { callsign } = await startGemini([[say("So."), OSLO, finish(given), finish()]]);
    const response = await responseTo(callsign, { ...ASK, stream });
    expect([response.status, response.incomplete_details, doneCalls(response)]).toEqual([
      "incomplete",
      { reason },
      [],
    ]);
  });

  it.each(["SAFETY", "OTHER", "JAILBREAK", "NEW_REASON"])(
    "a prompt that is blocked for %s is filtered",
    async (blockReason) => {
      const { callsign } = await startGemini([[{ promptFeedback: { blockReason } }]]);
      const response = await responseTo(callsign, { ...ASK, stream });
      expect([response.incomplete_details, response.output]).toEqual([
        { reason: "content_filter" },
        [],
      ]);
    },
  );

  it.each([
    ...FAILURES.map((reason) => [
      reason,
      [say("So."), finish(reason, { finishMessage: "Why." })],
      `${reason}: 'Why.'`,
    ]),
    [
      "a stream without a reason",
      [say("So."), finish("FINISH_REASON_UNSPECIFIED")],
      "before the model had finished",
    ],
    ["output after STOP", [...says(), say("And")], "before the model had finished"],
    [
      "an image",
      [frame({ inlineData: { mimeType: "image/png", data: "" } }), ...says()],
      "an image",
    ],
    ["a frame of another shape", [{ candidates: [{ content: { parts: "So." } }] }], "unreadable"],
  ])("%s fails", async (_title, answer, words) => {
    const { callsign } = await startGemini([answer], NO_RETRIES);
    expect((await failureOf(callsign, { ...ASK, stream })).message).toContain(words);
  });

  it.each(["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"])(
    "after %s the model is told, and asked again",
    async (reason) => {
      const bad = [
        think("Hm."),
        say("Looking."),
        OSLO,
        finish(reason, { finishMessage: "print(get_weather(" }),
      ];
      const { callsign, engine } = await startGemini([bad, calls("get_weather", { city: "Rome" })]);
      const response = await responseTo(callsign, { ...ASK, stream });

      expect([signaturesOf(response), response.usage.total_tokens]).toEqual([
        ['get_weather({"city":"Rome"})'],
        30,
      ]);
      expect(engine.lastBody.contents.at(-1).parts[0].text).toContain("print(get_weather(");
      expect([engine.refusals, await callsign.repairs()]).toEqual([
        [],
        { call_invalid: 1, asked_again: 1 },
      ]);
    },
  );

  it("a third malformed call fails the turn", async () => {
    const { callsign, engine } = await startGemini([[finish("MALFORMED_FUNCTION_CALL")]]);
    const error = await failureOf(callsign, { ...ASK, stream });
    expect([error.message, engine.requests.length]).toEqual([
      expect.stringContaining("cannot be read"),
      3,
    ]);
  });

  it("a call that breaks its schema goes back with its signature and the problem", async () => {
    const bad = calls("get_weather", { city: { a: 1 } });
    const { callsign, engine } = await startGemini([bad, calls("get_weather", { city: "Rome" })]);
    const response = await responseTo(callsign, { ...ASK, stream });

    expect([signaturesOf(response), engine.refusals]).toEqual([
      ['get_weather({"city":"Rome"})'],
      [],
    ]);
    expect(engine.lastBody.contents[1]).toEqual(bad[0].candidates[0].content);
  });

  it("a reply that pauses goes on as one message, with the usage of all its requests", async () => {
    const pause = (continuationToken) => finish("CONTINUATION", { continuationToken });
    const { callsign, engine } = await startGemini([
      [pause("one")],
      [say("It is"), pause("two")],
      says(" warm."),
    ]);
    const response = await responseTo(callsign, { ...ASK, stream, max_output_tokens: 500 });
    const [{ body: first }, ...rest] = engine.requests;

    expect([
      response.status,
      typesOf(response.output),
      textOf(response),
      response.usage.total_tokens,
    ]).toEqual(["completed", ["message"], "It is warm.", 45]);
    expect(rest.map(({ body }) => body)).toEqual(
      ["one", "two"].map((continuationToken) => ({ ...first, continuationToken })),
    );
  });
});

it.each([
  ["pauses again with the same token", "CONTINUATION", 2],
  ["has a token beside MAX_TOKENS", "MAX_TOKENS", 1],
])("does not go on with a reply that %s", async (_title, reason, requests) => {
  const { callsign, engine } = await startGemini([
    [say("So"), finish(reason, { continuationToken: "one" })],
  ]);
  const response = await callsign.create(ASK);
  expect([response.status, engine.requests.length]).toEqual(["incomplete", requests]);
});

it("marks the message of a cut reply as incomplete, although a signature follows it", async () => {
  const { callsign } = await startGemini([
    [say("It is"), finish("MAX_TOKENS", { parts: [{ text: "", thoughtSignature: "c2ln" }] })],
  ]);
  expect((await callsign.stream(ASK)).response.output).toMatchObject([
    { type: "message", status: "incomplete" },
  ]);
});

it("reads a reply that was not streamed", async () => {
  const answer = [
    think("Hm."),
    say("So."),
    ...callsAll(["get_weather", { city: "Oslo" }], ["any"]),
  ];
  const { callsign, engine } = await startGemini([answer], { upstream: { stream_tools: false } });
  const { response } = await callsign.stream(ASK);

  expect(engine.requests[0].method).toBe("generateContent");
  expect([textOf(response, "reasoning"), textOf(response), ...signaturesOf(response)]).toEqual([
    "Hm.",
    "So.",
    'get_weather({"city":"Oslo"})',
    "any({})",
  ]);
});

it("releases only the first call when parallel calls are off", async () => {
  const { callsign } = await startGemini([callsAll(["any"], ["get_weather"])]);
  expect(signaturesOf(await callsign.create({ ...ASK, parallel_tool_calls: false }))).toEqual([
    "any({})",
  ]);
});

it("counts thoughts as output, and what a search found as input", async () => {
  const usage = {
    promptTokenCount: 100,
    cachedContentTokenCount: 60,
    toolUsePromptTokenCount: 20,
    candidatesTokenCount: 5,
    thoughtsTokenCount: 30,
    serviceTier: "standard",
  };
  const { callsign } = await startGemini([
    [say("So."), finish("STOP", { usage }), { usageMetadata: { trafficType: "ON_DEMAND" } }],
  ]);

  expect(await callsign.create({ ...ASK, service_tier: "priority" })).toMatchObject({
    service_tier: "default",
    usage: {
      input_tokens: 120,
      input_tokens_details: { cached_tokens: 60 },
      output_tokens: 35,
      output_tokens_details: { reasoning_tokens: 30 },
      total_tokens: 155,
    },
  });
});

it("passes log probabilities on", async () => {
  const token = { token: "Hi", logProbability: -0.5 };
  const logprobsResult = { chosenCandidates: [token], topCandidates: [{ candidates: [token] }] };
  const { callsign } = await startGemini([
    [finish("STOP", { parts: [{ text: "Hi" }], logprobsResult })],
  ]);
  const { output } = await callsign.create({ input: "Hi", top_logprobs: 1 });

  const scored = { token: "Hi", logprob: -0.5, bytes: [72, 105] };
  expect(output[0].content[0].logprobs).toEqual([{ ...scored, top_logprobs: [scored] }]);
});

describe("arguments that Vertex streams", () => {
  const OPEN = frame({ functionCall: { name: "any", willContinue: true } });
  const CLOSE = frame({ functionCall: {} });
  const piece = (jsonPath, value) =>
    frame({ functionCall: { partialArgs: [{ jsonPath, ...value }], willContinue: true } });
  const HALF = piece("$.path", { stringValue: "/home", willContinue: true });

  it.each([
    ['{"path":"/home/me"}', [HALF, piece("$.path", { stringValue: "/me" })]],
    [
      '{"a":[{"b":0},false],"c":null}',
      [
        piece("$.a[0].b", { numberValue: 0 }),
        piece("$.a[1]", { boolValue: false }),
        piece("$.c", { nullValue: null }),
      ],
    ],
    ['{"a.b":{"it\'s \\"c\\"":1}}', [piece(`$["a.b"]['it\\'s "c"']`, { numberValue: 1 })]],
    ['{"__proto__":{"a":1}}', [piece("$.__proto__.a", { numberValue: 1 })]],
  ])("are joined into %s", async (args, pieces) => {
    const { callsign } = await startGemini([[OPEN, ...pieces, CLOSE, finish()]]);
    expect(signaturesOf((await callsign.stream(ASK)).response)).toEqual([`any(${args})`]);
  });

  it.each([
    ["stop in the middle", [OPEN, HALF]],
    ["are interrupted by another call", [OPEN, HALF, OSLO]],
    ["belong to no call", [HALF, CLOSE]],
    ["leave a gap in an array", [OPEN, piece("$.a[999999999]", { numberValue: 1 }), CLOSE]],
    [
      "give a value twice",
      [OPEN, piece("$.a", { numberValue: 1 }), piece("$.a", { numberValue: 2 }), CLOSE],
    ],
    [
      "put a property in a number",
      [OPEN, piece("$.a", { numberValue: 1 }), piece("$.a.b", { numberValue: 2 }), CLOSE],
    ],
    ["have a path that cannot be read", [OPEN, piece("$.a[*]", { numberValue: 1 }), CLOSE]],
  ])("release no call if they %s", async (_title, frames) => {
    const { callsign } = await startGemini([[...frames, finish()]], NO_RETRIES);
    const { response } = await callsign.stream(ASK);
    expect([response.status, doneCalls(response)]).toEqual(["failed", []]);
  });

  it("are incomplete when the limit cuts them", async () => {
    const { callsign } = await startGemini([[OPEN, HALF, finish("MAX_TOKENS")]]);
    const { response } = await callsign.stream(ASK);
    expect([response.status, doneCalls(response)]).toEqual(["incomplete", []]);
  });
});
