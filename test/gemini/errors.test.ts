import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { raw, status } from "../support/engine.ts";
import { refuses, startGemini, startGeminiEngine, toGeminiSse } from "../support/gemini-engine.ts";
import { errorBody, say, says } from "../support/gemini-frames.ts";
import { textOf } from "../support/items.ts";

const HELLO = { input: "Hi" };
const NO_RETRIES = { failover: { retries: 0 } };
const retryInfo = (retryDelay) => [
  { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay },
];
const errorInfo = (reason) => [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason }];
const BAD_KEY = refuses(
  400,
  "API key not valid. Please pass a valid API key.",
  errorInfo("API_KEY_INVALID"),
);

describe("RetryInfo", () => {
  it("is waited for", async () => {
    const { callsign } = await startGemini([
      refuses(429, "Quota.", retryInfo("0.600000001s")),
      says(),
    ]);
    const started = performance.now();

    expect(textOf(await callsign.create(HELLO))).toBe("Sunny.");
    expect(performance.now() - started).toBeGreaterThan(590);
  });

  it.each([
    ["an object", (body) => body],
    ["an array", (body) => [body]],
  ])(
    "in %s reaches the client as Retry-After when it is too long to wait for",
    async (_title, wrap) => {
      const { callsign, engine } = await startGemini([
        status(429, wrap(errorBody(429, "Quota.", retryInfo("340.412345678s")))),
      ]);
      const reply = await callsign.attempt(HELLO);
      expect([reply.status, reply.headers.get("retry-after"), engine.requests.length]).toEqual([
        429,
        "341",
        1,
      ]);
    },
  );
});

it.each([
  ["a quota", refuses(429, "Quota.", retryInfo("34s")), true],
  ["an overload", refuses(503, "The model is overloaded."), true],
  ["a wrong key", BAD_KEY, true],
  ["a missing key", refuses(403, "Method doesn't allow unregistered callers."), true],
  ["a disabled API", refuses(403, "It is disabled.", errorInfo("SERVICE_DISABLED")), true],
  ["a missing model", refuses(404, "models/test-model is not found for API version v1beta."), true],
  ["a bad request", refuses(400, "Request contains an invalid argument."), false],
])("decides whether to fail over after %s", async (_title, answer, failsOver) => {
  const engines = [await startGeminiEngine([answer]), await startGeminiEngine([says()])];
  const upstreams = engines.map(({ url }, at) => ({
    name: `google${at}`,
    protocol: "gemini",
    urls: [url],
    models: ["test-model"],
  }));
  const reply = await (await startCallsign({ upstreams })).attempt(HELLO);

  expect([reply.status, engines[1].requests.length]).toEqual(failsOver ? [200, 1] : [400, 0]);
});

it("names the setting when the key is wrong, and sends the key in no URL", async () => {
  const { callsign, engine } = await startGemini([BAD_KEY], {
    upstream: { api_key: "test-key-0123456789" },
  });
  expect((await callsign.attempt(HELLO)).error.message).toContain("Check this upstream's api_key");
  expect(engine.requests[0].url).toBe("/v1beta/models/test-model:streamGenerateContent?alt=sse");
});

it("reads Vertex's wording of an overflow", async () => {
  const { callsign } = await startGemini([
    refuses(
      400,
      "Unable to submit request because the input token count is 135538 but model only supports up to 131072.",
    ),
  ]);
  expect((await callsign.attempt(HELLO)).error.code).toBe("context_length_exceeded");
});

describe("an error in the middle of a stream", () => {
  const body = errorBody(503, "The {model} is overloaded.", [{}, { reason: "BUSY" }]);
  const pretty = JSON.stringify(body, null, 2);

  it.each([
    ["as an event", [toGeminiSse([body])]],
    ["as bare JSON", [JSON.stringify(body)]],
    ["over several lines", [`${pretty}\n`]],
    ["over several lines of an array", [`[${pretty}\n]`]],
    ["over several lines with carriage returns", [pretty.replaceAll("\n", "\r\n")]],
    ["one character at a time", [...pretty]],
  ])("is seen %s", async (_title, pieces) => {
    const { callsign } = await startGemini(
      [raw(toGeminiSse([say("It is")]), ...pieces)],
      NO_RETRIES,
    );
    const { response } = await callsign.stream(HELLO);
    expect([response.status, response.error.message]).toEqual([
      "failed",
      expect.stringContaining("The {model} is overloaded."),
    ]);
  });

  it.each([
    ["after some text", toGeminiSse([say("It is")])],
    ["before any event", ""],
  ])("is retried %s for a client that has seen nothing", async (_title, start) => {
    const { callsign } = await startGemini([raw(start, pretty), says()]);
    expect(textOf(await callsign.create(HELLO))).toBe("Sunny.");
  });

  it("is not made of a stray line that never closes", async () => {
    const [first, last] = says();
    const { callsign } = await startGemini([
      raw(toGeminiSse([first]), "{ noise\n\n", toGeminiSse([last])),
    ]);
    expect((await callsign.create(HELLO)).status).toBe("completed");
  });
});
