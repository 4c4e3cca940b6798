import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { json, text } from "node:stream/consumers";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { user } from "../support/items.ts";
import { converse, startWatched } from "./watched.ts";

const messages = (count) => Array(count).fill(user("Hi"));

function bodyOfSize(bytes) {
  const frame = JSON.stringify({ model: "test-model", input: "" });
  return Buffer.from(frame.replace('""', `"${"x".repeat(bytes - frame.length)}"`));
}

function exceeds(name, { status = 400, code = "limit_exceeded", ...rest } = {}) {
  return { status, code, message: expect.stringContaining(`limits.${name}`), ...rest };
}

const TOO_LARGE = exceeds("body_bytes", { status: 413, code: "request_too_large" });

describe("the limit on a body's size", () => {
  it.each([
    ["identity", (bytes) => bytes],
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("counts the bytes after decoding %s, to the last one", async (encoding, encode) => {
    const { callsign, refusal } = await startWatched({ limits: { body_bytes: 2000 } });
    const options = { headers: { "content-encoding": encoding } };
    const send = (size) =>
      callsign.request("POST", "/v1/responses", encode(bodyOfSize(size)), options);

    expect((await send(2000)).status).toBe(200);
    expect(await refusal(() => send(2001))).toMatchObject(TOO_LARGE);
  });

  it("is 32 MiB by default, however small the body is when packed", async () => {
    const { refused } = await startWatched();
    const packed = gzipSync(bodyOfSize(32 * 2 ** 20 + 1));
    const options = { headers: { "content-encoding": "gzip" } };

    const error = await refused("POST", "/v1/responses", packed, options);
    expect(error).toMatchObject(TOO_LARGE);
    expect(error.message).toContain("33554432");
  });

  it.each([
    ["declares its length", { "content-length": "1000000" }],
    ["is chunked", {}],
  ])("refuses a body that %s before its end has come", async (_, length) => {
    const { callsign, engine } = await startWatched({ limits: { body_bytes: 2000 } });
    const headers = { "content-type": "application/json", ...length };
    const client = request(`${callsign.url}/v1/responses`, { method: "POST", headers });
    client.write(bodyOfSize(3000));
    const [reply] = await once(client, "response");

    expect({ status: reply.statusCode, ...(await json(reply)).error }).toMatchObject(TOO_LARGE);
    expect(engine.requests).toEqual([]);
    client.destroy();
  });

  it("is told to a client that reads nothing until it has sent everything", async () => {
    const { callsign } = await startWatched({ limits: { body_bytes: 2000 } });
    const socket = connect(Number(new URL(callsign.url).port), "127.0.0.1").pause();
    const head = "POST /v1/responses HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json";
    socket.write(`${head}\r\ncontent-length: 30000000\r\n\r\n`);
    await once(socket.end(bodyOfSize(30_000_000)), "finish");

    expect(await text(socket)).toMatch(/^HTTP\/1.1 413 .*request_too_large/s);
  });
});

describe("the limit on nesting", () => {
  const nested = (depth) =>
    `{"model":"test-model","input":"Hi","x":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;

  it.each([129, 1_000_000])("admits 128 levels and refuses %i", async (depth) => {
    const { callsign, refused } = await startWatched();

    expect((await callsign.request("POST", "/v1/responses", nested(128))).status).toBe(200);
    const error = await refused("POST", "/v1/responses", nested(depth));
    expect(error).toMatchObject(exceeds("json_depth"));
  });

  it("has a twin for a flat body of millions of objects, which would fill the heap", async () => {
    const { refused } = await startWatched();
    const body = `{"model":"m","input":"Hi","extra":[${"{},".repeat(2_000_000)}{}]}`;
    expect(await refused("POST", "/v1/responses", body)).toMatchObject(exceeds("json_values"));
  });

  it("does not count brackets inside strings", async () => {
    const { callsign } = await startWatched();
    expect((await callsign.create({ input: '\\"[{'.repeat(500) })).status).toBe("completed");
  });
});

describe("the limits on items", () => {
  it("refuse more than 50,000 in a context", async () => {
    const { refusedTurn } = await startWatched();
    const error = await refusedTurn({ input: messages(50_001) });

    expect(error).toMatchObject(exceeds("context_items", { param: "input" }));
    expect(error.message).toContain("50000");
  });

  it("count stored items with the new ones", async () => {
    const { callsign, refused, refusedTurn } = await startWatched({ limits: { context_items: 4 } });
    const conversation = await converse(callsign, messages(2));
    const { id } = await callsign.create({ conversation, input: "Hi" });

    const tooMany = exceeds("context_items");
    expect(await refusedTurn({ conversation, input: "Hi" })).toMatchObject(tooMany);
    expect(await refusedTurn({ previous_response_id: id, input: "Hi" })).toMatchObject(tooMany);
    const path = `/v1/conversations/${conversation}/items`;
    expect(await refused("POST", path, { items: messages(1) })).toMatchObject(tooMany);
    expect((await callsign.create({ previous_response_id: id })).status).toBe("completed");
  });

  it("admit 1,000 in one append, and no more", async () => {
    const { callsign, refused } = await startWatched();
    const append = `/v1/conversations/${await converse(callsign, messages(1000))}/items`;
    expect((await callsign.post(append, { items: messages(1000) })).data).toHaveLength(1000);

    for (const path of [append, "/v1/conversations"]) {
      const error = await refused("POST", path, { items: messages(1001) });
      expect(error).toMatchObject(exceeds("append_items", { param: "items" }));
    }
  });
});

describe("the limits on metadata", () => {
  const pairs = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [at, "v"]));

  it.each([
    ["16 pairs", pairs, 16, "metadata"],
    ["keys of 64 characters", (length) => ({ ["😀".repeat(length)]: "v" }), 64, "metadata"],
    ["values of 512 characters", (length) => ({ a: "😀".repeat(length) }), 512, "metadata.a"],
  ])("are %s, wherever it can be set", async (_, make, limit, param) => {
    const { callsign, refused } = await startWatched();
    const update = `/v1/conversations/${await converse(callsign)}`;
    const body = (size) => ({ model: "test-model", input: "Hi", metadata: make(size) });

    for (const path of ["/v1/responses", "/v1/conversations", update]) {
      expect((await callsign.post(path, body(limit))).metadata).toEqual(make(limit));
      const error = await refused("POST", path, body(limit + 1));
      expect(error).toMatchObject({ status: 400, code: "invalid_value", param });
      expect(error.message).toContain(`at most ${limit}`);
    }
  });
});
