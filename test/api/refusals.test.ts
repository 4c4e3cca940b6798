import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { call, output, user, WEATHER } from "../support/items.ts";
import { startWatched } from "./watched.ts";

const MISSING = "missing_required_parameter";
const UNSUPPORTED = "unsupported_parameter";
const TYPE = "invalid_type";
const VALUE = "invalid_value";

describe("a request that cannot be served", () => {
  it.each([
    [{ model: undefined }, MISSING, "model", "model"],
    [{ input: undefined }, MISSING, "input", "input"],
    [{ input: [] }, MISSING, "input", "input"],
    [{ input: [call("a"), output(undefined)] }, MISSING, "input[1].call_id", "call_id"],
    [{ input: [call("a"), { ...output(null), id: "a" }] }, MISSING, "input[1].call_id", "call_id"],
    [{ input: [{ role: "user" }] }, MISSING, "input[0].content", "content"],
    [{ tools: [{ type: "function" }] }, MISSING, "tools[0].name", "name"],

    [{ input: 5 }, TYPE, "input", "5"],
    [{ input: ["Hi"] }, TYPE, "input[0]", "'Hi'"],
    [{ input: [call("a", {})] }, TYPE, "input[0].arguments", "an object"],
    [{ stream: "true" }, TYPE, "stream", "'true'"],
    [{ max_output_tokens: 1.5 }, TYPE, "max_output_tokens", "1.5"],
    [{ tools: WEATHER }, TYPE, "tools", "an object"],
    [{ metadata: [] }, TYPE, "metadata", "an array"],
    [{ metadata: { a: 1 } }, TYPE, "metadata.a", "1"],
    [{ metadata: { a: null } }, TYPE, "metadata.a", "null"],

    [{ temperature: 3 }, VALUE, "temperature", "at most 2"],
    [{ input: [{ role: "tool", content: "" }] }, VALUE, "input[0].role", "'tool'"],
    [{ input: [{ type: "mesage" }] }, VALUE, "input[0].type", "'mesage'"],
    [{ input: [{ type: { toString: 1 } }] }, VALUE, "input[0].type", "an object"],
    [{ input: [user([{ type: "text" }])] }, VALUE, "input[0].content[0].type", "input_text"],
    [{ input: [user([{ type: "input_image" }])] }, VALUE, "input[0].content[0]", "image_url"],
    [{ input: [{ id: "a\0", ...user("Hi") }] }, VALUE, "input[0].id", "control"],
    [{ tools: [WEATHER, WEATHER] }, VALUE, "tools[1].name", "get_weather"],
    [{ tool_choice: { type: "function", name: "other" } }, VALUE, "tool_choice", "'other'"],
    [{ text: { format: { type: "xml" } } }, VALUE, "text.format.type", "'xml'"],

    [{ background: true, store: false }, UNSUPPORTED, "background", "store: true"],
    [{ prompt: { id: "pmpt_1" } }, UNSUPPORTED, "prompt", "instructions"],
    [{ context_management: [{ type: "trim" }] }, VALUE, "context_management[0].type", "'trim'"],
    [
      { previous_response_id: "resp_9" },
      "previous_response_not_found",
      "previous_response_id",
      "resp_9",
    ],
    [
      { previous_response_id: "r", conversation: "c" },
      "mutually_exclusive_parameters",
      null,
      "only one",
    ],
  ])("%j is a 400, %s", async (fields, code, param, named) => {
    const { refusedTurn } = await startWatched();
    const error = await refusedTurn({ input: "Hi", ...fields });

    expect(error).toMatchObject({ status: 400, code, param });
    expect(error.message).toContain(named);
  });

  it.each([
    [{ conversation: "conv_9" }, { code: null }, "conv_9"],
    [{ input: [{ type: "item_reference", id: "msg_9" }] }, { code: null, param: "input" }, "msg_9"],
    [{ model: "other" }, { code: "model_not_found", param: "model" }, /'other'.*'test-model'/],
  ])("%j is a 404", async (fields, expected, named) => {
    const { refusedTurn } = await startWatched({ upstream: { models: ["test-model"] } });
    const error = await refusedTurn({ input: "Hi", ...fields });

    expect(error).toMatchObject({ status: 404, ...expected });
    expect(error.message).toMatch(named);
  });

  it("is told its fault in a short message of whole characters, however long the value", async () => {
    const { refusedTurn } = await startWatched();
    const { message } = await refusedTurn({ input: "Hi", truncation: `a${"😀".repeat(50_000)}` });

    expect(message.length).toBeLessThan(300);
    expect(message.isWellFormed()).toBe(true);
  });

  it.each([
    ["cut JSON", '{"model":', {}, 400, "invalid_json"],
    [
      "bytes that are not UTF-8",
      Buffer.from('{"input":"\xff"}', "latin1"),
      {},
      400,
      "invalid_json",
    ],
    ["no body", "", {}, 400, TYPE],
    ["an array", "[]", {}, 400, TYPE],
    ["null", "null", {}, 400, TYPE],
    ["plain text", "{}", { "content-type": "text/plain" }, 415, "unsupported_media_type"],
    ["an unknown encoding", "{}", { "content-encoding": "lzma" }, 415, "unsupported_media_type"],
    ["broken gzip", "{}", { "content-encoding": "gzip" }, 400, null],
  ])("with %s is refused", async (_, body, headers, status, code) => {
    const { refused } = await startWatched();
    const error = await refused("POST", "/v1/responses", body, { headers });
    expect(error).toMatchObject({ status, code });
  });

  it.each([
    ["POST", "/responses", 404, "unknown_url", "ends in /v1"],
    ["POST", "/v1/images/generations", 404, "unknown_url", "serves responses"],
    ["PUT", "/v1/responses", 404, "unknown_url", "PUT"],
    ["GET", "/v1/responses/%E0%A4", 400, null, "%E0%A4"],
  ])("to %s %s is a %i", async (method, path, status, code, named) => {
    const { refused } = await startWatched();
    const error = await refused(method, path);

    expect(error).toMatchObject({ status, code });
    expect(error.message).toContain(named);
  });

  it("for a stored response as a stream names the option", async () => {
    const { callsign, refused } = await startWatched();
    const { id } = await callsign.create({ input: "Hi" });

    const error = await refused("GET", `/v1/responses/${id}?stream=true`);
    expect(error).toMatchObject({ status: 400, code: UNSUPPORTED, param: "stream" });
  });

  it.each([
    ["is not HTTP", "hello\r\n\r\n", /Malformed request/],
    ["has huge headers", `GET / HTTP/1.1\r\ncookie: ${"a".repeat(20_000)}\r\n\r\n`, /overflow/],
  ])("that %s gets an error of the same form", async (_, bytes, message) => {
    const { port } = new URL((await startCallsign()).url);
    const socket = connect(Number(port), "127.0.0.1");
    await once(socket, "connect");
    socket.write(bytes);
    const [head, body] = (await text(socket)).split("\r\n\r\n");

    expect(head).toMatch(/^HTTP\/1.1 400 /);
    expect(JSON.parse(body).error).toMatchObject({
      type: "invalid_request_error",
      message: expect.stringMatching(message),
    });
  });
});

describe("a request with junk in any one place", () => {
  const JUNK = [null, -1, "", [], [null], { toString: 1 }, JSON.parse('{"__proto__":{"id":1}}')];

  const SOUND = {
    input: [
      { type: "message", id: "m", ...user([{ type: "input_text", text: "Hi" }]) },
      { type: "reasoning", summary: [{ type: "summary_text", text: "Hm" }] },
      { type: "web_search_call", status: "completed" },
      call("a"),
      output("a", [{ type: "input_image", image_url: "data:," }]),
    ],
    tools: [WEATHER, { type: "web_search" }],
    tool_choice: { type: "allowed_tools", tools: [{ type: "function", name: WEATHER.name }] },
    text: { format: { type: "json_schema", name: "n", schema: {} } },
    metadata: { a: "b" },
  };

  function* spoilt(value) {
    if (typeof value !== "object") return;
    for (const [key, child] of Object.entries(value)) {
      for (const junk of [...JUNK, ...spoilt(child)]) {
        yield Object.assign(structuredClone(value), { [key]: junk });
      }
    }
  }

  it("is served or refused, and never a fault of the server", async () => {
    const { callsign } = await startWithEngine([textReply("{}")]);
    await callsign.create(SOUND);

    for (const body of spoilt(SOUND)) {
      expect((await callsign.attempt(body)).status, JSON.stringify(body)).toBeLessThan(500);
    }
  });
});
