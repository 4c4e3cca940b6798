import { describe, expect, it } from "vitest";
import { promptOf } from "../api/watched.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { describeWithCorpus, readCorpus } from "../support/corpus.ts";
import { held, status } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf, WEATHER } from "../support/items.ts";
import { expectValid, expectValidEvents } from "../support/schemas.ts";
import { startWithSocket } from "../support/socket.ts";

const RICH = [think("Hm."), say("Looking."), ...callReply("Paris")];

function withoutWhatVaries(events) {
  const text = JSON.stringify(events)
    .replace(/_[\da-f]{32}/g, "")
    .replace(/"(\w+_at)":\d+|"(encrypted_content)":"[^"]*"/g, '"$1$2":0');
  return JSON.parse(text);
}

describe("a create", () => {
  it.each(["openai", "open-responses"])(
    "gets the events of SSE in the dialect %s, and no [DONE]",
    async (dialect) => {
      const { socket, callsign } = await startWithSocket([RICH], { dialect });
      const body = { input: "Hi", tools: [WEATHER] };
      const response = await socket.turn(body);
      await socket.delivered();

      const { events } = await callsign.stream(body);
      expect(withoutWhatVaries(socket.frames)).toEqual(withoutWhatVaries(events));
      expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
    },
  );

  it.each([true, false])("is streamed even if it says 'stream: %s'", async (stream) => {
    const { socket } = await startWithSocket([textReply()]);
    expect(textOf(await socket.turn({ input: "Hi", stream }))).toBe("Sunny.");
  });

  it("with 'generate: false' calls no model, and can be continued", async () => {
    const { socket, engine } = await startWithSocket([textReply()]);
    const empty = await socket.turn({ generate: false, store: false });
    const body = { store: false, input: "First", previous_response_id: empty.id };
    const warm = await socket.turn({ ...body, generate: false });
    expect([warm.status, warm.output, engine.requests]).toEqual(["completed", [], []]);

    await socket.turn({ store: false, input: "Second", previous_response_id: warm.id });
    expect(promptOf(engine).join()).toMatch(/^First\W+Second$/);
  });

  it("has its stream_id on every frame, a refusal included", async () => {
    const { socket } = await startWithSocket([RICH]);
    await socket.turn({ input: "Hi", tools: [WEATHER], stream_id: "main" });
    await socket.refused({ input: 7, stream_id: "main" });
    expect(new Set(socket.frames.map(({ stream_id }) => stream_id))).toEqual(new Set(["main"]));
  });

  it("that fails in mid-stream ends as over SSE", async () => {
    const { socket } = await startWithSocket([[say("Hm")], textReply()]);
    await socket.turn({ input: "Hi" });

    expect(typesOf(socket.frames.slice(-2))).toEqual(["error", "response.failed"]);
    expect((await socket.turn({ input: "Hi" })).status).toBe("completed");
  });
});

describe("several creates", () => {
  it("run in order, one at a time, whatever their lanes", async () => {
    const first = held([say("One")], finish());
    const { socket, engine } = await startWithSocket([first, textReply("Two"), textReply("Three")]);
    await socket.begin({ input: "1", stream_id: "a" });
    socket.create({ input: "2", stream_id: "b" });
    socket.create({ input: 7 });
    socket.create({ input: "3" });
    await socket.delivered();
    expect(engine.requests).toHaveLength(1);

    first.release();
    expect([textOf(await socket.end()), textOf(await socket.end())]).toEqual(["One", "Two"]);
    expect(await socket.next()).toMatchObject({ type: "error", status: 400 });
    expect(textOf(await socket.end())).toBe("Three");
  });

  it.each([
    ["number", 16, "Hi"],
    ["size", 2, "x".repeat(2000)],
  ])("are refused past the queue's bound on their %s", async (_, fitting, input) => {
    const first = held([], textReply());
    const limits = { body_bytes: 5000 };
    const { socket } = await startWithSocket([first, textReply()], { limits });
    await socket.begin({ input: "Hi" });
    for (let count = 0; count <= fitting; count++) socket.create({ input });

    const { status, error } = await socket.until("error");
    expect([status, error.code]).toEqual([429, "websocket_queue_full"]);
    first.release();
    for (let count = 0; count <= fitting; count++) {
      expect((await socket.end()).status).toBe("completed");
    }
  });
});

describe("a refusal", () => {
  const create = (body) => JSON.stringify({ type: "response.create", model: "m", ...body });

  it.each([
    ["broken JSON", "{", 400, "invalid_json", null],
    ["bytes that are not UTF-8", Buffer.from([0xff]), 400, "invalid_json", null],
    ["an array", "[]", 400, "invalid_type", null],
    ["too deep a message", "[".repeat(200), 400, "limit_exceeded", null],
    ["no type", "{}", 400, "missing_required_parameter", "type"],
    ["an unknown type", create({ type: "response.cancel" }), 400, "invalid_value", "type"],
    ["a bad lane", create({ stream_id: 7 }), 400, "invalid_type", "stream_id"],
    ["a bad 'generate'", create({ generate: "no" }), 400, "invalid_type", "generate"],
    ["no input", create({}), 400, "missing_required_parameter", "input"],
    ["'background'", create({ background: true }), 400, "unsupported_parameter", "background"],
    ["a stray output", create({ input: [output("call_1")] }), 400, "invalid_request", "input"],
    ["no such conversation", create({ conversation: "c" }), 404, "not_found", null],
  ])("of %s is one frame, and the socket stays usable", async (_, data, status, code, param) => {
    const { socket, engine } = await startWithSocket([textReply()]);
    socket.raw.send(data, { binary: false });
    await socket.next();
    await socket.turn({ input: "Hi" });

    const error = { type: "invalid_request_error", code, param, message: expect.any(String) };
    expect(socket.frames[0]).toEqual({ type: "error", status, error });
    expect([socket.frames[1].type, engine.requests.length]).toEqual(["response.created", 1]);
  });

  it("by the upstream has the status that HTTP would have", async () => {
    const answer = status(400, { error: { message: "maximum context length is 8 tokens" } });
    const { socket } = await startWithSocket([answer]);
    expect(await socket.refused({ input: "Hi" })).toMatchObject({
      status: 400,
      code: "context_length_exceeded",
    });
  });

  it("of an oversized message names the limit, and then the socket closes", async () => {
    const { socket } = await startWithSocket([], { limits: { body_bytes: 1000 } });
    const refusal = await socket.refused({ input: "x".repeat(1000) });

    expect([refusal.status, refusal.code]).toEqual([413, "request_too_large"]);
    expect(await socket.closed).toBe(1009);
  });
});

describeWithCorpus("against the corpus", () => {
  it("frames fit the schema of Open Responses", async () => {
    const dialect = "open-responses";
    const { socket } = await startWithSocket([RICH], { dialect });
    await socket.turn({ input: "Hi", tools: [WEATHER] });
    expectValidEvents(dialect, socket.frames);

    await socket.refused({ input: [output("call_1")] });
    expectValid(dialect, "WebSocketErrorEvent", socket.frames.at(-1));
  });

  it("Codex's captured session runs", async () => {
    const { scenarios } = JSON.parse(readCorpus("clients", "codex-websocket.json"));
    const [warmUp, ask, answer] = scenarios.ws.flatMap(({ body }) => body ?? []);
    const { socket } = await startWithSocket([callReply("Paris", "Rome"), textReply()]);

    const warm = await socket.turn(warmUp);
    const asked = await socket.turn({ ...ask, previous_response_id: warm.id });
    const input = callsOf(asked).map(({ call_id }, at) => ({ ...answer.input[at], call_id }));
    const answered = await socket.turn({ ...answer, input, previous_response_id: asked.id });
    expect(textOf(answered)).toBe("Sunny.");
  });
});
