import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MemoryBudget } from "../../src/server/memory-budget.ts";
import { whileCounted } from "../../src/turn/memory.ts";
import { startWithEngine } from "../support/callsign.ts";
import { finish, say, textReply } from "../support/chat-frames.ts";
import { held, raw, toSse } from "../support/engine.ts";
import { output, user } from "../support/items.ts";
import { openSocket } from "../support/socket.ts";

const MB = 1_000_000;
const KEYS = [
  { key: "key-of-a", tenant: "a", admin: true },
  { key: "key-of-b", tenant: "b" },
];
const HEADERS = { authorization: "Bearer key-of-a", "content-type": "application/json" };
const textOfSize = (bytes) => "x".repeat(bytes);
const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const DENSE = Array(100_000).fill(0);

const TOKEN = { token: "x".repeat(1000), logprob: -1, bytes: [] };
const logprobs = { content: [{ ...TOKEN, top_logprobs: Array(20).fill(TOKEN) }] };
const FRAME_WITH_LOGPROBS = { choices: [{ index: 0, delta: { content: "x" }, logprobs }] };
const SOON = { timeout: 15_000 };

/** A router with a budget of 10 MB, of which one tenant can fill 8. */
async function startSmall(answers = [textReply()], memory_bytes = 10 * MB) {
  const started = await startWithEngine(answers, { keys: KEYS, limits: { memory_bytes } });
  const { callsign } = started;
  const metric = async (name) =>
    Number(RegExp(`^${name} (\\d+)`, "m").exec(await callsign.get("/metrics"))?.[1]);
  const heldBytes = () => metric("callsign_memory_held_bytes");

  return {
    ...started,
    other: callsign.withKey("key-of-b"),
    metric,
    untilHeld: (bytes) =>
      vi.waitFor(async () => expect(await heldBytes()).toBeGreaterThan(bytes), SOON),
    untilFree: () => vi.waitFor(async () => expect(await heldBytes()).toBe(0), SOON),
  };
}

/** Sends the headers of a turn, and leaves its body to the test. */
function beginUpload({ url }, headers) {
  const upload = request(`${url}/v1/responses`, {
    method: "POST",
    headers: { ...HEADERS, ...headers },
  });
  upload.on("error", () => {}).flushHeaders();
  onTestFinished(() => void upload.destroy());
  return upload;
}

/** Holds 6 MB for the first tenant until the returned upload is destroyed. */
async function fill({ callsign, untilHeld }) {
  const upload = beginUpload(callsign, { "content-length": 6 * MB });
  await untilHeld(6 * MB);
  return upload;
}

describe("a full memory budget", () => {
  it("refuses the tenant that holds most on every route, and serves the other", async () => {
    const small = await startSmall();
    const { callsign, other, engine } = small;
    const upload = await fill(small);

    const text = textOfSize(2.5 * MB);
    const body = { model: "test-model", max_tokens: 9, input: text, messages: [user("Hi")] };
    const packed = gzipSync(JSON.stringify(body));
    const chunked = beginUpload(callsign, {});
    chunked.end(JSON.stringify(body));
    const dense = { ...body, input: "Hi", more: Array(80_000).fill(0) };
    const [[chunkedReply], messages, ...replies] = await Promise.all([
      once(chunked, "response"),
      ...["messages", "responses", "chat/completions", "embeddings", "conversations"].map((path) =>
        callsign.request("POST", `/v1/${path}`, body),
      ),
      callsign.request("POST", "/v1/responses", packed, {
        headers: { "content-encoding": "gzip" },
      }),
      callsign.request("POST", "/v1/responses", dense),
    ]);

    for (const { status, headers, error } of replies) {
      expect([status, headers.get("retry-after")]).toEqual([503, "1"]);
      expect(error.message).toContain("no memory to spare");
    }
    expect([messages.status, messages.error.type]).toEqual([529, "overloaded_error"]);
    expect([chunkedReply.statusCode, (await json(chunkedReply)).error.type]).toEqual([
      503,
      "server_error",
    ]);
    expect(await small.metric('callsign_shed_total{reason="memory"}')).toBe(8);
    expect(engine.requests).toEqual([]);

    expect((await other.create({ input: text })).status).toBe("completed");
    upload.destroy();
    await small.untilFree();
  });

  it("serves the other tenant when unread streams have overdrawn it", async () => {
    const waiting = [];
    const { callsign, other, engine, untilHeld } = await startSmall([
      (reply) => waiting.push(reply),
    ]);
    const body = {
      model: "test-model",
      input: "Hi",
      stream: true,
      instructions: textOfSize(3 * MB),
    };
    const uploads = [1, 2].map(() =>
      beginUpload(callsign, {}).on("response", (reply) => reply.pause()),
    );
    for (const upload of uploads) upload.end(JSON.stringify(body));
    await vi.waitFor(() => expect(waiting).toHaveLength(2), SOON);
    engine.answer(textReply());
    for (const reply of waiting) raw(toSse(textReply()))(reply);

    await untilHeld(10 * MB);
    expect((await other.create({ input: "Hi" })).status).toBe("completed");
  });

  it("lets a request wait for room", async () => {
    const small = await startSmall();
    const upload = await fill(small);
    const waiting = beginUpload(small.callsign, {
      "content-length": 3 * MB,
      expect: "100-continue",
    });
    await once(waiting, "continue");
    upload.destroy();

    waiting.end(JSON.stringify({ model: "test-model", input: "Hi" }).padEnd(3 * MB));
    expect((await once(waiting, "response"))[0].statusCode).toBe(200);
  });

  it("lets a tenant that has no room left cancel and delete", async () => {
    const small = await startSmall([held([say("Sun")])]);
    const { callsign } = small;
    const { id } = await callsign.create({ background: true, input: "Hi" });
    await fill(small);
    for (let more = 0; more < 70; more++) beginUpload(callsign, { "content-length": 1 });
    await small.untilHeld(8 * MB - 32 * 1024);

    expect((await callsign.post(`/v1/responses/${id}/cancel`)).status).toBe("cancelled");
    expect((await callsign.delete(`/v1/responses/${id}`)).deleted).toBe(true);
  });

  it("closes a WebSocket whose message it has no room for", async () => {
    const small = await startSmall();
    await fill(small);
    const socket = await openSocket(small.callsign.url, { key: "key-of-a" });

    const refusal = await socket.refused({ input: textOfSize(3 * MB) });
    expect(refusal).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    expect(await socket.closed).toBe(1013);
  });
});

describe("the memory budget", () => {
  it("serves a request that is larger than all of it", async () => {
    const { callsign, untilFree } = await startSmall([textReply()], MB);
    const first = await callsign.create({ input: textOfSize(2 * MB) });
    await callsign.create({ previous_response_id: first.id, input: textOfSize(2 * MB) });

    const socket = await openSocket(callsign.url, { key: "key-of-a" });
    await socket.turn({ store: false, input: textOfSize(2 * MB) });
    socket.raw.close();
    await untilFree();
  });

  it("counts what an idle WebSocket remembers, until it closes", async () => {
    const { callsign, untilHeld, untilFree } = await startSmall();
    const socket = await openSocket(callsign.url, { key: "key-of-a" });
    await socket.turn({ store: false, input: textOfSize(3 * MB) });
    await socket.turn({ store: false, stream_id: "other", input: "Hi" });

    await untilHeld(3 * MB);
    socket.raw.terminate();
    await untilFree();
  });

  it("counts work that goes on after its client has left, and begins none after that", async () => {
    const budget = new MemoryBudget(MB, () => {});
    const memory = budget.open("a");
    const leave = memory.retain();

    await whileCounted(memory, async () => {
      leave();
      await memory.reserve(1000);
      expect(budget.held).toBe(1000);
    });
    expect(budget.held).toBe(0);
    await expect(whileCounted(memory, () => {})).rejects.toThrow("closed its connection");
  });

  it("counts each create that waits on a WebSocket by itself", async () => {
    const { callsign } = await startSmall([held([say("Sun")])]);
    const socket = await openSocket(callsign.url, { key: "key-of-a" });
    await socket.begin({ input: "Hi" });
    for (const _ of [1, 2]) socket.create({ input: "Hi", more: Array(150_000).fill(0) });
    expect((await socket.until("error")).status).toBe(503);
  });

  it.each([
    [
      "a call's arguments",
      async () => [
        { type: "function_call", call_id: "a", name: "f", arguments: JSON.stringify({ a: DENSE }) },
        output("a"),
      ],
    ],
    [
      "a compaction item",
      async (callsign) => {
        const input = [{ role: "developer", content: "Be brief.", more: DENSE }, user("Hi")];
        const compacted = await callsign.post("/v1/responses/compact", {
          model: "test-model",
          input,
        });
        return compacted.output;
      },
    ],
  ])("counts the values inside %s", async (_, makeInput) => {
    const { callsign, engine, untilHeld, untilFree } = await startSmall();
    const input = await makeInput(callsign);
    await untilFree();
    engine.answer(held([say("Sun")]));
    await callsign.open({ input, store: false });
    await untilHeld(3 * MB);
  });

  it("fails growing outputs once they have overdrawn it, and serves the other tenant", async () => {
    const waiting = [];
    const { callsign, other, engine } = await startSmall([(reply) => waiting.push(reply)]);
    const turns = times(6, () => callsign.attempt({ input: "Hi", top_logprobs: 20, store: false }));
    await vi.waitFor(() => expect(waiting).toHaveLength(6), SOON);
    for (const reply of waiting) held(Array(150).fill(FRAME_WITH_LOGPROBS))(reply);

    expect((await Promise.race(turns)).status).toBe(503);
    engine.answer(textReply());
    expect((await other.create({ input: "Hi" })).status).toBe("completed");
    await callsign.stop();
    await Promise.allSettled(turns);
  });

  it("counts a background run after its request has ended", async () => {
    const answer = held([say("Sun")], finish());
    const { callsign, untilHeld, untilFree } = await startSmall([answer]);
    await callsign.create({ background: true, input: textOfSize(2 * MB) });

    await untilHeld(2 * MB);
    answer.release();
    await untilFree();
  });

  it("counts replies that are not read, pipelined ones too, until their client leaves", async () => {
    const { callsign, untilHeld, untilFree } = await startSmall([textReply()], 200 * MB);
    const { id } = await callsign.create({ input: textOfSize(12 * MB) });
    const socket = connect(Number(new URL(callsign.url).port), "127.0.0.1").pause();
    const head = `GET /v1/responses/${id}/input_items HTTP/1.1\r\nhost: localhost`;
    await untilFree();
    socket.write(`${head}\r\nauthorization: ${HEADERS.authorization}\r\n\r\n`.repeat(3));

    await untilHeld(36 * MB);
    socket.destroy();
    await untilFree();
  });

  it("fails a response whose log probabilities outgrow it", async () => {
    const { callsign, untilFree } = await startSmall([
      [...Array(400).fill(FRAME_WITH_LOGPROBS), ...finish()],
    ]);

    const { response } = await callsign.stream({ input: "Hi", top_logprobs: 20, store: false });
    expect(response.error).toMatchObject({ code: "limit_exceeded" });
    expect(response.error.message).toContain("limits.memory_bytes");
    await untilFree();
  });
});

describe("the cache of histories", () => {
  it("is reported apart from what requests hold, and gives up what was deleted", async () => {
    const { callsign, metric, untilFree } = await startSmall();
    const cachedBytes = () => metric("callsign_memory_cached_bytes");
    const { id } = await callsign.create({ input: textOfSize(100_000) });
    expect(await cachedBytes()).toBe(0);

    await callsign.create({ input: "Go on", previous_response_id: id });
    await untilFree();
    expect(await cachedBytes()).toBeGreaterThan(100_000);

    await callsign.delete(`/v1/responses/${id}`);
    expect(await cachedBytes()).toBe(0);
  });
});
