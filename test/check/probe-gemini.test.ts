import { describe, expect, it } from "vitest";
import { textReply } from "../support/chat-frames.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { refuses, startGeminiEngine, toGeminiSse } from "../support/gemini-engine.ts";
import { callPart, errorBody, finish, frame, say, wholeReply } from "../support/gemini-frames.ts";
import { startGoogleAuth } from "../support/google-auth.ts";
import { checkServer } from "./run-check.ts";

const SIGNATURE = "c2lnbmVk";
const LOOPS = ["tool loop", "unstreamed loop"];

const CALLS = frame(
  callPart("get_weather", { city: "Paris" }, { thoughtSignature: SIGNATURE }),
  callPart("get_weather", { city: "Tokyo" }),
);

/** Answers as a sound model does, but for the given flaws. */
function model({ calls = CALLS, cutReason = "MAX_TOKENS", dropsResults, toBody } = {}) {
  return (response, { contents, tools, generationConfig }) => {
    const isCut = generationConfig.maxOutputTokens < 30;
    const read = dropsResults ? contents.slice(0, 2) : contents;
    const usage = { promptTokenCount: JSON.stringify(read).length, candidatesTokenCount: 16 };
    const said = tools && contents.length === 1 ? calls : say("Hi");
    const frames = [said, finish(isCut ? cutReason : "STOP", { usage })];

    if (!response.req.url.includes("alt=sse")) return status(200, wholeReply(frames))(response);
    raw((isCut && toBody ? toBody : toGeminiSse)(frames))(response);
  };
}

const start = (answer, options) =>
  startGeminiEngine([answer], { signatures: [SIGNATURE], ...options });
const check = (url, options) => checkServer(url, { protocol: "gemini", ...options });
const failedIn = (results) => Object.keys(results).filter((name) => results[name] === "failed");

describe("probing a Gemini server", () => {
  it("passes a sound one, which refuses only the request that is meant to be invalid", async () => {
    const engine = await start(model());
    const url = `${engine.url}/models/m:generateContent`;
    const { code, findings, results } = await checkServer(url, { apiKey: "secret-key" });

    expect([code, findings, engine.refusals.length]).toEqual([0, [], 1]);
    expect(Object.values(results)).toEqual(Array(7).fill("passed"));
    expect(engine.requests[0].headers["x-goog-api-key"]).toBe("secret-key");
  });

  it("passes Vertex with Google's credentials", async () => {
    const google = await startGoogleAuth();
    const engine = await start(model(), { isVertex: true });
    const googleCredentials = google.write(google.files.service_account);
    const { results } = await checkServer(engine.url, { googleCredentials });

    expect(Object.values(results)).toEqual(Array(7).fill("passed"));
    expect(engine.requests[0].headers.authorization).toBe(`Bearer ${google.tokens[0]}`);
  });

  const ending = (tail) => ({ toBody: ([first]) => toGeminiSse([first]) + tail });
  const LEAK = '<tool_call>{"name": "get_weather", "arguments": {"city": "Paris"}}</tool_call>';

  it.each([
    ["drops results", { dropsResults: true }, "output-paired", LOOPS],
    ["leaks calls", { calls: say(LEAK) }, "calls-parsed", LOOPS],
    ["sends args as text", { calls: frame(callPart("f", "{}")) }, "gemini-call-form", LOOPS],
    ["hides a cut", { cutReason: "STOP" }, "cut-reported", ["token limit"]],
    ["ends a stream early", ending(""), "gemini-finish-present", ["token limit"]],
    [
      "fails in bare JSON",
      ending(JSON.stringify(errorBody(500, "Oops"), undefined, 2)),
      "request-served",
      ["token limit"],
    ],
    ["ignores alt=sse", { toBody: JSON.stringify }, "reply-streamed", ["token limit"]],
    [
      "adds [DONE]",
      { toBody: (frames) => `${toGeminiSse(frames)}data: [DONE]\n\n` },
      "sse-data-json",
      ["token limit"],
    ],
  ])("finds the fault of one that %s", async (_, flaws, rule, probes) => {
    const { code, broken, results } = await check((await start(model(flaws))).url);

    expect([code, broken, failedIn(results)]).toEqual([1, [rule], probes]);
  });

  it("reports missing usage and a foreign error body as deviations", async () => {
    const bare = [say("Hi"), { candidates: [{ finishReason: "STOP" }] }];
    const engine = await startEngine((response, { contents }) => {
      if (response.req.url.includes("countTokens")) return status(404, "")(response);
      (contents ? raw(toGeminiSse(bare)) : status(400, "Bad"))(response);
    });
    const { code, findings } = await check(engine.url);

    expect([code, [...new Set(findings.map(({ rule }) => rule))]]).toEqual([
      0,
      ["gemini-usage", "gemini-error-form"],
    ]);
  });

  it.each([
    ["speaks Chat", raw(toSse(textReply())), /not of Gemini's API/],
    ["lacks the model", refuses(404, "Not found"), /404.*Check the URL and the model/],
    [
      "refuses the key",
      refuses(400, "API key not valid.", [{ reason: "API_KEY_INVALID" }]),
      /refused the key/,
    ],
  ])("checks nothing on one that %s", async (_, answer, cause) => {
    const { code, error } = await check((await start(answer)).url);

    expect(code).toBe(2);
    expect(error).toMatch(cause);
  });

  it("lists its models if none is named", async () => {
    const engine = await start(model(), { models: [{ name: "gemini-a" }, { name: "gemini-b" }] });

    expect((await check(engine.url, { model: undefined })).error).toContain(
      "lists 'gemini-a', 'gemini-b'.",
    );
  });
});
