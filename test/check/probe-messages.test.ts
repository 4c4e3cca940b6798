import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startWithEngine, temporaryFolder } from "../support/callsign.ts";
import { callReply, finish, say, textReply } from "../support/chat-frames.ts";
import { raw, startEngine, status, toSse } from "../support/engine.ts";
import { ERROR, messageEvents, textBlock } from "./build-messages.ts";
import { refusal, startMessagesGateway } from "./mock-messages-gateway.ts";
import { replaceAt } from "./mutate.ts";
import { checkServer, digest, runCheck } from "./run-check.ts";
import { text as responsesText } from "./sound-streams.ts";

const KEY = "sk-secret-0123456789";
const text = messageEvents("end_turn", [textBlock("Hi")]);

const check = (url, options = {}) => checkServer(url, { protocol: "messages", ...options });
const probe = async (flaws) => check((await startMessagesGateway(flaws)).url);
const named = (results, result) => Object.keys(results).filter((name) => results[name] === result);
const when = (test, answer) => ({ intercept: (body) => (test(body) ? answer : undefined) });
const atLimit = (answer) => when(({ max_tokens }) => max_tokens < 30, answer);
const atSystem = (answer) => when(({ messages }) => messages.at(-1).role === "system", answer);
const setting = (path, value) => ({
  mutate: (events) => replaceAt(events, path.split("."), value),
});

function breakOff(response) {
  response.writeHead(200).write(toSse(text.slice(0, 3)), () => response.destroy());
}

describe("probing a Messages server", () => {
  it.each([
    ["a sound one", {}],
    ["one that reads its prompts from a cache", { cachesAll: true }],
    ["one whose model calls only in its first turn", { callsOnce: true }],
  ])("passes %s on every probe", async (_, flaws) => {
    const { code, findings, results } = await probe(flaws);

    expect([code, findings]).toEqual([0, []]);
    expect(Object.values(results)).toEqual(Array(8).fill("passed"));
  });

  it("passes Callsign on every probe, although its engine repeats its call ids", async () => {
    const { callsign } = await startWithEngine([
      (response, { tools, messages, max_tokens } = {}) => {
        // Callsign asks an engine what it is, and whether it can count tokens.
        if (!max_tokens) return status(404, "Not Found")(response);

        const isCalling = tools && messages.at(-1).role === "user";
        const whole = isCalling ? callReply("Paris", "Tokyo") : textReply();
        const frames = max_tokens < 30 ? [say("It"), ...finish("length")] : whole;
        const usage = { prompt_tokens: JSON.stringify(messages).length, completion_tokens: 5 };

        raw(toSse(frames.map((frame) => (frame.usage ? { ...frame, usage } : frame))))(response);
      },
    ]);
    const { code, findings, results } = await check(callsign.url);

    expect([code, findings]).toEqual([0, []]);
    expect(Object.values(results)).toEqual(Array(8).fill("passed"));
  });

  const LOOPS = ["tool loop", "unstreamed loop"];

  it.each([
    [
      "says end_turn after a call",
      setting("9.delta.stop_reason", "end_turn"),
      "messages-stop-agrees",
      [...LOOPS, "call ids"],
    ],
    [
      "breaks a call's input",
      setting("3.delta.partial_json", '"Par'),
      "messages-call-input",
      [...LOOPS, "call ids"],
    ],
    ["drops results", { dropsResults: true }, "output-paired", LOOPS],
    ["repeats ids in a later turn", { repeatsIds: true }, "messages-call-id-unique", ["call ids"]],
    ["says tool_use for a cut reply", { hidesCut: true }, "cut-reported", ["token limit"]],
    ["drops a system message", { dropsSystem: true }, "system-kept", ["system message"]],
    ["fails on one", atSystem(status(500, "Oops")), "request-served", ["system message"]],
    ["fails a turn", atLimit(raw(toSse([text[0], ERROR]))), "request-served", ["token limit"]],
    ["breaks off", atLimit(breakOff), "reply-ends", ["token limit"]],
    [
      "ends a stream early",
      atLimit(raw(toSse(text.slice(0, 3)))),
      "messages-end-present",
      ["token limit"],
    ],
    [
      "always streams",
      when(({ stream }) => !stream, raw(toSse(text))),
      "request-served",
      ["unstreamed loop"],
    ],
    [
      "counts every prompt alike",
      { counts: status(200, { input_tokens: 1 }) },
      "tokens-counted",
      ["count tokens"],
    ],
    ["fails to count", { counts: status(500, "Oops") }, "tokens-counted", ["count tokens"]],
    ["refuses with 500", { refuses: refusal(500, "Oops") }, "invalid-refused", ["error form"]],
    [
      "refuses in OpenAI's form",
      { refuses: status(400, { error: { message: "No." } }) },
      "messages-error-form",
      ["error form"],
    ],
  ])("reports one that %s", async (_, flaws, rule, probes) => {
    const { code, broken, results } = await probe(flaws);

    expect([code, broken, named(results, "failed")]).toEqual([1, [rule], probes]);
  });

  it("reports one that never streams", async () => {
    expect((await probe({ neverStreams: true })).broken).toEqual(["reply-streamed"]);
  });

  it("holds a first stream that is only an error to the rules of Messages", async () => {
    const failure = { ...ERROR, error: { ...ERROR.error, code: "engine_died" } };

    expect(await probe(when(() => true, raw(toSse([failure]))))).toMatchObject({
      code: 1,
      broken: ["request-served"],
    });
  });

  it.each([
    ["has a model that makes no call", { declines: true }, [...LOOPS, "call ids"]],
    [
      "counts no tokens",
      { countsNothing: true, counts: status(404, "Not Found") },
      [...LOOPS, "system message", "count tokens"],
    ],
    [
      "refuses a system message, as Anthropic may",
      atSystem(refusal(400, "No.")),
      ["system message"],
    ],
    ["repeats ids only across conversations", { callsOnce: true, repeatsIds: true }, ["call ids"]],
    ["ignores the token limit", { ignoresLimit: true }, ["token limit"]],
    ["limits requests", atLimit(refusal(429, "Slow down")), ["token limit"]],
  ])("blames nothing on one that %s", async (_, flaws, probes) => {
    const { code, results } = await probe(flaws);

    expect([code, named(results, "not_shown")]).toEqual([0, probes]);
  });

  it.each([
    ["/", "/v1/messages"],
    ["/v1", "/v1/messages"],
    ["/v1/messages/", "/v1/messages"],
    ["/v1/messages?beta=true", "/v1/messages?beta=true"],
    ["/anthropic", "/anthropic/v1/messages"],
    ["/api/messages", "/api/messages"],
    ["/messages", "/messages"],
  ])("takes a URL that ends in %s", async (path, route) => {
    const engine = await startEngine(status(401, {}));
    await check(engine.url + path);

    expect(engine.requests.map(({ url }) => url)).toEqual([route]);
  });

  it.each([
    ["refuses the key", refusal(401, "Wrong key sk-se…6789"), /\(401\).*--api-key/],
    ["lacks the route", status(404, "Not Found"), /404.*--protocol chat/],
    ["quotes the key", refusal(400, `Bad ${KEY}`), /Bad \[redacted\]/],
    ["speaks Chat", textReply(), /not of the Messages API.*--protocol chat/],
    ["speaks Responses", responsesText, /not of the Messages API.*--protocol responses/],
  ])("cannot check one that %s", async (_, answer, cause) => {
    const { code, error } = await check((await startEngine(answer)).url, { apiKey: KEY });

    expect([code, error]).toEqual([2, expect.stringMatching(cause)]);
    expect(error).not.toContain("sk-se");
  });

  it("sends the API's version, and its own key alone in both headers", async () => {
    const engine = await startEngine(status(401, {}));
    await checkServer(engine.url, { protocol: "messages" }, { env: { ANTHROPIC_API_KEY: KEY } });
    await check(engine.url, { apiKey: KEY });

    expect(
      engine.requests.map(({ headers }) => [
        headers["anthropic-version"],
        headers["x-api-key"],
        headers.authorization,
      ]),
    ).toEqual([
      ["2023-06-01", undefined, undefined],
      ["2023-06-01", KEY, `Bearer ${KEY}`],
    ]);
  });

  it("saves replies in which the file check finds the same, and no key", async () => {
    const { url } = await startMessagesGateway(setting("9.delta.stop_reason", KEY));
    const save = temporaryFolder();
    const live = await check(url, { save, apiKey: KEY });
    const [fault] = live.findings;
    const saved = readdirSync(save).map((name) => readFileSync(join(save, name), "utf8"));

    expect(fault.file).toBe(join(save, "02-tool-loop.reply.txt"));
    expect(digest(await runCheck(fault.file, { json: true })).findings).toEqual([
      { ...fault, file: null },
    ]);
    expect(saved.join() + JSON.stringify(live)).not.toContain("secret");
  });
});
