import { describe, expect, it } from "vitest";
import { callReply, finish, fragment, say, textReply, think } from "../../support/chat-frames.ts";
import { held } from "../../support/engine.ts";
import { idsOf, textOf, typesOf, WEATHER } from "../../support/items.ts";
import { RICH, start } from "./start.ts";

const ASK = { input: "Hi", tools: [WEATHER] };

const framesOf = (text) => text.trim().split("\n\n");
const statusesOf = ({ output }) => output.map(({ status }) => status);
const itemsIn = (events, step) =>
  events.filter(({ type }) => type === `response.output_item.${step}`).map(({ item }) => item);

async function streamOf(answer) {
  const { callsign } = await start([answer]);
  return callsign.stream(ASK);
}

describe("under Open Responses, HTTP", () => {
  it("takes a request only with its key", async () => {
    const keys = [{ key: "team-key-0123456789", tenant: "team" }];
    const { callsign } = await start([textReply()], { keys });

    expect((await callsign.withKey(undefined).attempt(ASK)).status).toBe(401);
    expect((await callsign.attempt(ASK)).status).toBe(200);
  });

  it.each([
    ["a form", "application/x-www-form-urlencoded", "model=test-model&input=Hi"],
    ["broken JSON", "application/json", "{"],
  ])("refuses %s as a body, in JSON", async (_, type, body) => {
    const { callsign, engine } = await start([textReply()]);
    const headers = { "content-type": type };
    const { status, error } = await callsign.request("POST", "/v1/responses", body, { headers });

    expect(status).toBeOneOf([400, 415]);
    expect(Object.keys(error)).toEqual(["type", "code", "param", "message"]);
    expect(engine.requests).toEqual([]);
  });

  it("answers in JSON when no stream is asked for", async () => {
    const { callsign } = await start([textReply()]);
    const { headers, body } = await callsign.attempt(ASK);

    expect(headers.get("content-type")).toMatch(/^application\/json/);
    expect([body.object, textOf(body)]).toEqual(["response", "Sunny."]);
  });
});

describe("under Open Responses, a stream", () => {
  it("is server-sent events that hold JSON, and then [DONE]", async () => {
    const { headers, text, events } = await streamOf(RICH);
    const data = text.match(/(?<=^data: ).*/gm);

    expect(headers.get("content-type")).toMatch(/^text\/event-stream/);
    expect(data.pop()).toBe("[DONE]");
    expect(data.map((each) => JSON.parse(each))).toEqual(events);
  });

  it.each([
    ["response.completed", "finishes", textReply()],
    ["response.incomplete", "runs out of tokens", [say("Sun"), ...finish("length")]],
    ["response.failed", "breaks off", [say("Sun")]],
  ])("ends with %s when the engine %s", async (type, _, answer) => {
    expect((await streamOf(answer)).events.at(-1).type).toBe(type);
  });

  it("names each frame after its payload, and gives it no id", async () => {
    const { text, events } = await streamOf(RICH);
    const fields = framesOf(text).map((frame) => frame.replace(/^data: .*/m, "data"));

    expect(fields).toEqual([...events.map(({ type }) => `event: ${type}\ndata`), "data"]);
  });

  it("holds nothing but deltas and changes of state", async () => {
    const { events } = await streamOf(RICH);
    const known = /^response\.(created|in_progress|completed|\w+\.(added|delta|done))$/;

    expect(typesOf(events).filter((type) => !known.test(type))).toEqual([]);
  });
});

describe("under Open Responses, an item", () => {
  it("has a type, a status and an id of its own, from first to last", async () => {
    const { callsign } = await start([RICH]);
    const { events, response } = await callsign.stream(ASK);
    const again = await callsign.create(ASK);

    for (const [items, status] of [
      [itemsIn(events, "added"), "in_progress"],
      [itemsIn(events, "done"), "completed"],
      [again.output, "completed"],
    ]) {
      expect(items).toMatchObject(
        ["reasoning", "message", "function_call"].map((type) => ({
          type,
          status,
          id: expect.any(String),
        })),
      );
    }
    expect(new Set(idsOf([...response.output, ...again.output])).size).toBe(6);
  });

  it("has them too when it is a compaction", async () => {
    const { callsign } = await start([textReply("Summary.")]);
    const input = [{ role: "user", content: "Hi" }, { type: "compaction_trigger" }];
    const { events, response } = await callsign.stream({ input });
    const body = { model: "test-model", input: "Hi" };
    const { output } = await callsign.post("/v1/responses/compact", body);

    const item = { type: "compaction", id: expect.any(String), status: "completed" };
    expect(itemsIn(events, "added")).toMatchObject([{ ...item, status: "in_progress" }]);
    expect([...itemsIn(events, "done"), ...response.output]).toMatchObject([item, item]);
    expect(output).toMatchObject([{ ...item, type: "message" }, item]);
  });

  const cutCall = (index) =>
    fragment({ index, id: `cut_${index}`, name: "get_weather", args: '{"ci' });

  it.each([
    ["reasoning", [think("Hm")], 0],
    ["a message", [think("Hm"), say("Sun")], 1],
    ["a call", [say("Looking."), cutCall(0)], 1],
    ["the second of two calls", [...callReply("Oslo").slice(0, 2), cutCall(1)], 1],
  ])("that is cut comes last, in an incomplete response: %s", async (_, frames, whole) => {
    const { response } = await streamOf([...frames, ...finish("length")]);

    expect(statusesOf(response)).toEqual([...Array(whole).fill("completed"), "incomplete"]);
    expect(response.status).toBe("incomplete");
  });

  it("is announced before anything else is said of it, with its role or name", async () => {
    const { events, response } = await streamOf(RICH);
    const firsts = response.output.map((_, at) =>
      events.find((event) => event.output_index === at),
    );

    expect(typesOf(firsts)).toEqual(Array(3).fill("response.output_item.added"));
    expect([firsts[1].item.role, firsts[2].item.name]).toEqual(["assistant", "get_weather"]);
  });

  it("begins with empty values where null is not allowed", async () => {
    const { events } = await streamOf(RICH);
    const parts = events.filter(({ type }) => type === "response.content_part.added");

    expect(itemsIn(events, "added")).toMatchObject([
      { summary: [] },
      { content: [] },
      { arguments: "", call_id: expect.any(String) },
    ]);
    expect(parts.map(({ part }) => part)).toMatchObject([
      { text: "" },
      { text: "", annotations: [] },
    ]);
  });

  it.each([
    ["reasoning", 0],
    ["output_text", 1],
  ])("streams its %s inside a content part", async (content, index) => {
    const { events } = await streamOf(RICH);

    expect(typesOf(events.filter(({ output_index }) => output_index === index))).toEqual([
      "response.output_item.added",
      "response.content_part.added",
      `response.${content}.delta`,
      `response.${content}.delta`,
      `response.${content}.done`,
      "response.content_part.done",
      "response.output_item.done",
    ]);
  });
});

describe("under Open Responses, an extension", () => {
  const EXTENSION = "callsign:keepalive";

  /** A stream whose engine falls silent in the middle of a message. */
  async function streamWithSilence() {
    const answer = held([say("One")], [say(" two"), ...finish()]);
    const { callsign } = await start([answer], { routerOptions: { keepaliveMs: 20 } });
    const stream = await callsign.open({ input: "Hi" });
    await stream.until("response.output_text.delta");
    await stream.until(EXTENSION);
    answer.release();
    return { response: await stream.end(), events: stream.events };
  }

  it("event has Callsign's prefix", async () => {
    const { events } = await streamWithSilence();
    const others = typesOf(events).filter((type) => !type.startsWith("response."));

    expect(new Set(others)).toEqual(new Set([EXTENSION]));
  });

  it("event is numbered along with the rest", async () => {
    const { events } = await streamWithSilence();

    expect(events.map(({ sequence_number }) => sequence_number)).toEqual([...events.keys()]);
  });

  it("event changes nothing, so a client that skips it misses nothing", async () => {
    const { events, response } = await streamWithSilence();
    const core = events.filter(({ type }) => type !== EXTENSION);
    const calm = await streamOf([say("One"), say(" two"), ...finish()]);

    expect(typesOf(core)).toEqual(typesOf(calm.events));
    expect(core.map(({ delta = "" }) => delta).join("")).toBe("One two");
    expect(itemsIn(core, "done")).toEqual(response.output);
  });

  it("field is optional, and leaves the turn as it would have been", async () => {
    const { callsign, engine } = await start([textReply()]);
    const plain = await callsign.create(ASK);
    const extended = await callsign.create({ ...ASK, client_metadata: { editor: "acme" } });

    expect(engine.requests[1].body).toEqual(engine.requests[0].body);
    expect([extended.status, textOf(extended)]).toEqual([plain.status, textOf(plain)]);
  });
});
