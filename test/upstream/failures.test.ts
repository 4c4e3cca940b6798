import { describe, expect, it } from "vitest";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callReply, finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { held, raw, status, toSse } from "../support/engine.ts";
import { textOf, typesOf, WEATHER } from "../support/items.ts";

const DEEP = "[".repeat(20_000) + "]".repeat(20_000);
const piece = (args) => fragment({ index: 0, args });

const complaint = (message, rest = {}) => ({ error: { message, ...rest } });

describe("an upstream's refusal", () => {
  it.each([
    [400, complaint("Bad top_p", { code: "bad", param: "top_p" }), 400, "bad", "Bad top_p"],
    [400, { object: "error", message: "Flat", code: 400 }, 400, "invalid_prompt", "Flat"],
    [400, [complaint("In an array")], 400, "invalid_prompt", "In an array"],
    [422, { detail: [{ msg: "FastAPI" }] }, 400, "invalid_prompt", "FastAPI"],
    [500, complaint("Jinja Exception: roles must alternate"), 400, "invalid_prompt", "alternate"],
    [401, complaint("Wrong key sk-abc"), 400, "invalid_prompt", "api_key"],
    [404, complaint("model 'm' not found"), 404, "model_not_found", "not found"],
    [404, "Not Found", 502, "server_error", "Check its URL"],
    [302, "", 502, "server_error", "302"],
    [429, complaint("Slow down"), 429, "rate_limit_exceeded", "Slow down"],
    [500, { error: "Out of memory" }, 502, "server_error", "Out of memory"],
    [503, "<html>Busy</html>", 502, "server_error", "Busy"],
    [504, "", 504, "server_error", "504"],
  ])("%i %j reaches even a streaming client as %i", async (given, body, expected, code, words) => {
    const { callsign } = await startWithEngine([status(given, body)]);
    const reply = await callsign.attempt({ input: "Hi", stream: true });

    expect([reply.status, reply.error.code]).toEqual([expected, code]);
    expect(reply.error.message).toMatch(/^Upstream 'mock' /);
    expect(reply.error.message).toContain(words);
  });

  it("keeps its Retry-After", async () => {
    const { callsign } = await startWithEngine([status(429, "", { "retry-after": "7" })]);
    expect((await callsign.attempt({ input: "Hi" })).headers.get("retry-after")).toBe("7");
  });

  it.each([
    [400, complaint("Too much", { code: "context_length_exceeded" })],
    [400, complaint("Too much", { code: 400, type: "exceed_context_size_error" })],
    [400, { message: "This model's maximum context length is 4096 tokens." }],
    [400, complaint("The input (9000 tokens) is longer than the model's context length (4096).")],
    [400, complaint("The input token count (9000) exceeds the maximum number of tokens allowed")],
    [413, complaint("Prompt is too long")],
    [500, complaint("Context size has been exceeded.")],
    [200, complaint("Please reduce the length of the messages or completion.")],
  ])("%i %j is a context overflow", async (given, body) => {
    const { callsign } = await startWithEngine([status(given, body)]);
    const { status: code, error } = await callsign.attempt({ input: "Hi" });
    expect([code, error.code, error.param]).toEqual([400, "context_length_exceeded", "input"]);
  });

  const KEY = `sk-engine-${"secret".repeat(10)}`;

  it.each([
    ["in its message", status(403, complaint(`${KEY} may not do this`))],
    ["in its code and param", status(400, complaint("No", { code: KEY, param: KEY }))],
    ["where a quotation is cut", raw(`data: ${"x".repeat(90)} ${KEY}\n\n`)],
    ["masked, under HTTP 200", status(200, complaint("Wrong key sk-***secret", { code: 401 }))],
  ])("never passes on the upstream's key %s", async (_, answer) => {
    const { callsign } = await startWithEngine([answer], { upstream: { api_key: KEY } });
    const { text, error } = await callsign.attempt({ input: "Hi" });

    expect(error.message).toMatch(/^Upstream 'mock'/);
    expect(text + JSON.stringify(callsign.logs)).not.toContain("secret");
  });

  it("is read only as far as its start, however much of the request it quotes", async () => {
    const quoting = complaint(`Bad value: ${"exceed".repeat(10_000)} maximum context length`);
    const { callsign } = await startWithEngine([status(400, quoting)]);
    expect((await callsign.attempt({ input: "Hi" })).error.code).toBe("invalid_prompt");
  });
});

describe("an upstream that cannot be reached", () => {
  it("is named, with its address and the cause", async () => {
    const url = `http://127.0.0.1:${await findFreePort()}`;
    const callsign = await startCallsign({ upstreams: [{ name: "gpu-box", urls: [url] }] });
    const { status: code, error } = await callsign.attempt({ input: "Hi", stream: true });

    expect(code).toBe(502);
    expect(error.message).toContain(`Upstream 'gpu-box' is unreachable at ${url}`);
    expect(error.message).toContain("ECONNREFUSED");
  });

  it.each([
    ["first_byte", () => {}],
    ["idle", held([say("Hi")])],
  ])("in time is a 504 that names timeouts.%s", async (setting, answer) => {
    const { callsign, engine } = await startWithEngine([answer], { timeouts: { [setting]: 0.1 } });
    const { status: code, error } = await callsign.attempt({ input: "Hi" });

    expect([code, error.message]).toEqual([504, expect.stringContaining(`timeouts.${setting}`)]);
    await engine.requests[0].closed;
  });
});

describe("an upstream that fails under HTTP 200", () => {
  const begun = callReply("Paris").slice(0, 2);
  const reset = (response) => response.write(toSse(begun), () => response.destroy());

  it.each([
    ["an error frame", [...begun, { error: { code: 502, message: "Busy" } }], "Busy"],
    ["an error with choices", [...begun, { choices: [], error: "Busy" }], "Busy"],
    ["an error event", raw(toSse(begun), "event: error\ndata: Busy\n\n"), "Busy"],
    ["a bare error body", raw(toSse(begun), '{"error":{"message":"Busy"}}\n'), "Busy"],
    ["finish_reason error", [...begun, { choices: [{ finish_reason: "error" }] }], "gave up"],
    ["an end without a finish", begun, "before the model had finished"],
    ["[DONE] without a finish", [...begun, "[DONE]"], "before the model had finished"],
    [
      "more output after a finish",
      [finish("tool_calls")[0], ...begun],
      "before the model had finished",
    ],
    [
      "a completion's text",
      [{ choices: [{ text: "Hi", finish_reason: "stop" }] }],
      "Check its URL",
    ],
    ["JSON that nests too deep", [`{"a":${DEEP}}`], "limits.json_depth"],
    [
      "a token that nests too deep",
      [
        callReply("Paris")[0],
        piece("a"),
        JSON.stringify(piece("b")).replace('"b"', `{"a":${DEEP}}`),
      ],
      "limits.json_depth",
    ],
    [
      "arguments that nest too deep, beside a token",
      [
        ...begun,
        `{"choices":[{"delta":{"content":"b","function_call":{"arguments":{"a":${DEEP}}}}}]}`,
      ],
      "limits.json_depth",
    ],
    [
      "more calls than any model means",
      callReply(...Array(513).fill("Rome")),
      "limits.upstream_reply_items",
    ],
    ["a reset", reset, "broke off"],
    ["half a frame", raw(toSse(begun), 'data: {"choi'), "not whole JSON"],
    ["content of the wrong type", [...begun, say(7)], "unreadable"],
    ["an error as the whole body", status(200, complaint("Busy")), "Busy"],
    ["a web page", status(200, "<html></html>"), "neither events nor JSON"],
    ["nothing", raw(), "neither events nor JSON"],
  ])("with %s gives a failed response and releases no call", async (_, answer, words) => {
    const { callsign } = await startWithEngine([answer]);
    const { response, events } = await callsign.stream({ input: "Hi", tools: [WEATHER] });

    expect(typesOf(events).slice(-2)).toEqual(["error", "response.failed"]);
    expect(typesOf(events).filter((type) => type.endsWith(".done"))).toEqual([]);
    expect(events.at(-2).error.message).toContain(words);
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
    expect((await callsign.attempt({ input: "Hi", tools: [WEATHER] })).status).toBe(502);
  });

  it.each([
    ["upstream_frame_bytes", [say("x".repeat(2000))]],
    ["upstream_reply_bytes", Array(20).fill(say("x"))],
  ])("by going past limits.%s is hung up on", async (limit, frames) => {
    const { callsign, engine } = await startWithEngine([held(frames)], {
      limits: { [limit]: 1000 },
    });
    const { response } = await callsign.stream({ input: "Hi" });

    expect(response.error.message).toContain(`limits.${limit}`);
    await engine.requests[0].closed;
  });
});

describe("an upstream's connections", () => {
  it("need not end for its reply to end", async () => {
    const { callsign } = await startWithEngine([held(textReply())]);
    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Sunny.");
  });
});
