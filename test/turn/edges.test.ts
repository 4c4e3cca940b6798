import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callReply, say, textReply } from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { held } from "../support/engine.ts";
import { typesOf, user, WEATHER } from "../support/items.ts";

describe("a stored history past limits.history_bytes", () => {
  const big = (id) => ({ ...user("x".repeat(600)), id });

  it("is refused however it is reached, and can still be listed and cut down", async () => {
    const { callsign, engine } = await startWithEngine([textReply()], {
      limits: { history_bytes: 1000 },
    });
    const conversation = (await callsign.post("/v1/conversations", {})).id;
    const items = `/v1/conversations/${conversation}/items`;
    const { id } = await callsign.create({ conversation, input: [big("msg_1"), big("msg_2")] });

    const refusals = [
      await callsign.attempt({ conversation, input: "Hi" }),
      await callsign.attempt({ previous_response_id: id, input: "Hi" }),
      await callsign.attempt({ input: [{ id: "msg_1" }, { id: "msg_2" }] }),
      await callsign.request("POST", items, { items: [user("Hi")] }),
    ];
    for (const { status, error } of refusals) {
      expect([status, error.message]).toEqual([
        400,
        expect.stringContaining("limits.history_bytes"),
      ]);
    }
    expect(engine.requests).toHaveLength(1);

    expect((await callsign.get(items)).data).toHaveLength(3);
    await callsign.delete(`${items}/msg_1`);
    expect((await callsign.create({ conversation, input: "Hi" })).status).toBe("completed");
  });
});

describe("a conversation whose client hangs up and asks again at once", () => {
  it("is never found locked", async () => {
    const { callsign, engine } = await startWithEngine([], { db: temporaryDatabase() });
    const conversation = (await callsign.post("/v1/conversations", {})).id;

    for (let round = 0; round < 20; round++) {
      engine.answer(held([say("Half")]), textReply());
      const stream = await callsign.open({ conversation, input: "Hi" });
      await stream.until("response.output_text.delta");
      stream.leave();
      expect((await callsign.create({ conversation, input: "Again" })).status).toBe("completed");
    }
  });
});

describe("a turn that is still running when the router has to stop", () => {
  it("fails with a proper ending, releases no call, and is stored", async () => {
    const db = temporaryDatabase();
    const { callsign } = await startWithEngine([held(callReply("Paris").slice(0, 2))], {
      db,
      upstream: { stream_arguments: true },
    });
    const stream = await callsign.open({ input: "Hi", tools: [WEATHER] });
    await stream.until("response.function_call_arguments.delta");

    const [response] = await Promise.all([stream.end(), callsign.stop()]);

    expect(response.error.message).toContain("was stopped");
    expect(typesOf(stream.events)).not.toContain("response.output_item.done");
    expect(await (await startCallsign({ db })).get(`/v1/responses/${response.id}`)).toEqual(
      response,
    );
  });
});

describe("a request with nothing to answer", () => {
  it("is refused when it holds only reasoning", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const { status, error } = await callsign.attempt({
      input: [{ type: "reasoning", summary: [] }],
    });
    expect([status, error.param, engine.requests]).toEqual([400, "input", []]);
  });
});
