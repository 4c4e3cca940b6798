import { describe, expect, it, vi } from "vitest";
import { converse, itemsOf } from "../api/watched.ts";
import { describeOnBoth, startReplicas } from "../background/replicas.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, fragment, say, textReply, think } from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf, WEATHER } from "../support/items.ts";
import { startWithShop, uses } from "../support/mcp-server.ts";
import { OpenAI } from "../support/sdk.ts";

const NO_RETRIES = { failover: { retries: 0 } };

function send(callsign, body, headers, signal) {
  const turn = { model: "test-model", input: "Hi", ...body };
  return callsign.request("POST", "/v1/responses", turn, { headers, signal });
}

const keyed = (callsign, body, signal) => send(callsign, body, { "idempotency-key": "k" }, signal);
const retried = (callsign, body) => send(callsign, body, { "x-stainless-retry-count": "1" });

/** The official client, with its own retries, whose first reply is lost on the way. */
function losingFirstReply({ url }) {
  let isLost = true;
  async function lossyFetch(...parameters) {
    const reply = await fetch(...parameters);
    if (!isLost) return reply;
    isLost = false;
    await reply.text();
    throw new TypeError("fetch failed");
  }
  return new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused", fetch: lossyFetch });
}

describeOnBoth("a turn with an Idempotency-Key", (freshDatabase) => {
  it("runs once, also when it is repeated while it is running", async () => {
    const answer = held([say("Sun")], [say("ny."), ...finish()]);
    const { db, here, there, engine } = await startReplicas(await freshDatabase(), [answer]);
    const first = keyed(here);
    await vi.waitFor(() => expect(engine.requests).toHaveLength(1), 10_000);
    // Only PostgreSQL has replicas.
    const repeats = [keyed(here), keyed(db.startsWith("postgres") ? there : here)];
    answer.release();

    const { body, headers } = await first;
    expect(headers.get("x-callsign-replayed")).toBeNull();
    for (const repeat of await Promise.all(repeats)) {
      expect([repeat.body, repeat.headers.get("x-callsign-replayed")]).toEqual([body, "true"]);
    }
    expect(engine.requests).toHaveLength(1);
  });

  it.each([false, true])("starts one background run, with 'stream: %s'", async (stream) => {
    const { here, there, engine } = await startReplicas(await freshDatabase(), [textReply()]);
    const idOf = ({ body, response }) => (response ?? body).id;
    const id = idOf(await keyed(here, { background: true, stream }));

    expect(idOf(await keyed(there, { background: true, stream }))).toBe(id);
    await here.ended(id);
    expect(engine.requests).toHaveLength(1);
  });
});

describe("a repeat with an Idempotency-Key", () => {
  it.each([
    ["reasoning, text and calls", [think("Hm."), say("Look."), ...callReply("Paris", "Oslo")]],
    ["a cut text", [say("Sun"), ...finish("length")]],
    [
      "a cut call",
      [fragment({ index: 0, id: "a", name: "get_weather", args: '{"ci' }), ...finish("length")],
    ],
  ])("gets a sound stream of the same response, with %s", async (_, frames) => {
    const { callsign, engine } = await startWithEngine([frames]);
    const body = { stream: true, tools: [WEATHER], reasoning: { summary: "auto" } };
    const { response } = await keyed(callsign, body);

    expect((await keyed(callsign, body)).response).toEqual(response);
    expect(engine.requests).toHaveLength(1);
  });

  it("gets the whole response of a stream that its client had left", async () => {
    const answer = held([say("Sun")], [say("ny."), ...finish()]);
    const { callsign, engine } = await startWithEngine([answer]);
    const body = { stream: true, conversation: await converse(callsign) };
    const leaving = new AbortController();
    const first = keyed(callsign, body, leaving.signal).catch(() => "left");
    await vi.waitFor(() => expect(engine.requests).toHaveLength(1), 10_000);
    leaving.abort();
    expect(await first).toBe("left");

    const repeat = keyed(callsign, body);
    await callsign.get("/health");
    answer.release();
    expect(textOf((await repeat).response)).toBe("Sunny.");
    expect(await itemsOf(callsign, body.conversation)).toHaveLength(2);
    expect(engine.requests).toHaveLength(1);
  });

  it("is refused if its body differs, but not for white space", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const { body } = await keyed(callsign);
    const spaced = JSON.stringify({ model: "test-model", input: "Hi" }, null, 2);
    const headers = { "idempotency-key": "k" };

    expect((await callsign.request("POST", "/v1/responses", spaced, { headers })).body).toEqual(
      body,
    );
    const { status, error } = await keyed(callsign, { input: "Bye" });
    expect([status, error.code]).toEqual([400, "idempotency_key_reused"]);
  });

  it("is another tenant's own turn", async () => {
    const keys = ["a", "b"].map((tenant) => ({ key: `key-of-${tenant}`, tenant }));
    const { callsign } = await startWithEngine([textReply()], { keys });
    const first = await keyed(callsign);
    expect((await keyed(callsign.withKey("key-of-b"))).body.id).not.toBe(first.body.id);
  });

  it.each([
    ["was refused", status(500, "Oops")],
    ["broke off", [say("Sun")]],
  ])("runs anew if the first try %s", async (_, failure) => {
    const { callsign } = await startWithEngine([failure, textReply()], NO_RETRIES);
    expect((await keyed(callsign)).status).toBe(502);
    expect((await keyed(callsign)).body.status).toBe("completed");
  });

  it.each([false, true])(
    "calls no MCP tool twice after a failure, with 'stream: %s'",
    async (stream) => {
      const answers = [uses("price", { item: "tea" }), status(500, "Oops")];
      const { callsign, shop, ask } = await startWithShop(answers, NO_RETRIES);
      const responseOf = ({ body, response }) => response ?? body;
      const failed = responseOf(await keyed(callsign, ask({ stream })));

      expect([failed.status, ...typesOf(failed.output)]).toEqual([
        "failed",
        "mcp_list_tools",
        "mcp_call",
      ]);
      expect(responseOf(await keyed(callsign, ask({ stream })))).toEqual(failed);
      expect(shop.calls).toHaveLength(1);
    },
  );

  it("runs anew once the response is deleted, and always with 'store: false'", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    await callsign.delete(`/v1/responses/${(await keyed(callsign)).body.id}`);
    for (const body of [{ store: false }, { store: false }, {}]) await keyed(callsign, body);
    expect(engine.requests).toHaveLength(4);
  });

  it("does not wait for the first try on a server that stores nothing", async () => {
    const answer = held([say("Sun")], finish());
    const { callsign, engine } = await startWithEngine([answer], { store_responses: false });
    const tries = [keyed(callsign), keyed(callsign)];
    await vi.waitFor(() => expect(engine.requests).toHaveLength(2), 10_000);
    answer.release();
    await Promise.all(tries);
  });

  it("is refused if the key is too long", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const { error } = await send(callsign, {}, { "idempotency-key": "k".repeat(257) });
    expect(error.message).toContain("256 characters");
  });
});

describe("an SDK's retry without a key", () => {
  it("gets the call that its lost reply held, and then the answer to its output", async () => {
    const { callsign, engine } = await startWithEngine([callReply("Paris"), textReply()]);
    const turn = { model: "test-model", conversation: await converse(callsign), tools: [WEATHER] };

    const asked = await losingFirstReply(callsign).responses.create({ ...turn, input: "Hi" });
    const input = [output(callsOf(asked)[0].call_id)];
    const answered = await losingFirstReply(callsign).responses.create({ ...turn, input });

    expect(answered.output_text).toBe("Sunny.");
    expect(await itemsOf(callsign, turn.conversation)).toHaveLength(4);
    expect(engine.requests).toHaveLength(2);
  });

  it("is a new turn if nothing speaks against that", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    const conversation = await converse(callsign);
    const first = await send(callsign, { conversation });
    expect((await retried(callsign, { conversation })).body.id).not.toBe(first.body.id);
  });

  it("is refused as ever if its body differs, as is an equal request that is no retry", async () => {
    const { callsign } = await startWithEngine([callReply("Paris")]);
    const body = { conversation: await converse(callsign), tools: [WEATHER] };
    await send(callsign, body);

    for (const reply of [
      await retried(callsign, { ...body, input: "Bye" }),
      await send(callsign, body),
    ]) {
      expect(reply.error.message).toContain("No tool output found");
    }
  });
});
