import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, it } from "vitest";
import { callReply, finish, say, textReply } from "../support/chat-frames.ts";
import { held, toSse } from "../support/engine.ts";
import { textOf, user, WEATHER } from "../support/items.ts";
import { converse, itemsOf, promptOf, startWatched } from "./watched.ts";

const PATIENT = { timeout: 20_000 };

/** A streamed turn in a conversation, which its engine holds after the first words. */
async function midTurn(first = [say("Half")]) {
  const answer = held(first, [say(" done."), ...finish()]);
  const watched = await startWatched({ upstream: { stream_arguments: true } }, [
    answer,
    textReply(),
  ]);
  const conversation = await converse(watched.callsign, [{ id: "seed", ...user("Seed") }]);
  const stream = await watched.callsign.open({ conversation, input: "Go", tools: [WEATHER] });
  const { id } = (await stream.until("response.created")).response;
  await stream.until("response.output_item.added");
  return { ...watched, answer, conversation, stream, id };
}

async function expectStored(rows, status) {
  await expect.poll(() => rows().responses, PATIENT).toMatchObject([{ status }]);
}

describe("while a turn runs", () => {
  it("its conversation refuses other writers, and serves readers", async () => {
    const { callsign, refused, refusedTurn, answer, conversation, stream } = await midTurn();
    const locked = { status: 400, code: "conversation_locked", param: "conversation" };
    const items = `/v1/conversations/${conversation}/items`;

    expect(await refusedTurn({ conversation, input: "Me too" })).toMatchObject(locked);
    expect(await refused("POST", items, { items: [user("Me too")] })).toMatchObject(locked);
    expect(await refused("DELETE", `${items}/seed`)).toMatchObject(locked);
    expect(await itemsOf(callsign, conversation)).toHaveLength(1);

    answer.release();
    await stream.end();
    expect((await callsign.create({ conversation, input: "Now" })).status).toBe("completed");
  });

  it("it cannot be continued yet", async () => {
    const { refusedTurn, answer, stream, id } = await midTurn();
    const error = await refusedTurn({ previous_response_id: id, input: "Next" });

    expect(error.code).toBe("previous_response_not_found");
    answer.release();
    await stream.end();
  });

  it("its conversation can be deleted, and the turn keeps its context", async () => {
    const { callsign, engine, answer, conversation, stream, id } = await midTurn();
    await callsign.delete(`/v1/conversations/${conversation}`);
    answer.release();
    await stream.end();

    await callsign.create({ previous_response_id: id, input: "Next" });
    expect(promptOf(engine)).toEqual(["Seed", "Go", "Half done.", "Next"]);
  });
});

describe("when the client leaves", () => {
  it.each([
    ["text", [say("Half")], ["Seed", "Go", "Half", "Next"]],
    ["a call", callReply("Paris").slice(0, 2), ["Seed", "Go", "Next"]],
  ])(
    "amid %s, the upstream is dropped and the turn is stored as cancelled",
    async (_, first, prompt) => {
      const { callsign, engine, rows, conversation, stream, id } = await midTurn(first);
      stream.leave();
      await engine.requests[0].closed;
      await expectStored(rows, "cancelled");

      expect((await callsign.get(`/v1/responses/${id}`)).status).toBe("cancelled");
      await callsign.create({ previous_response_id: id, input: "Next" });
      expect(promptOf(engine)).toEqual(prompt);
      await callsign.create({ conversation, input: "Again" });
      expect(promptOf(engine)).toEqual(["Seed", "Again"]);
    },
  );

  it.each([false, true])(
    "before the upstream answers, it is the same (stream: %s)",
    async (stream) => {
      const leaving = new AbortController();
      const { callsign, engine, rows } = await startWatched({}, [() => leaving.abort()]);
      const body = { model: "test-model", input: "Hi", stream };

      await expect(callsign.request("POST", "/v1/responses", body, leaving)).rejects.toThrow();
      await engine.requests[0].closed;
      await expectStored(rows, "cancelled");
    },
  );

  it("by no longer reading, it is dropped, and its conversation is free again", async () => {
    function endless(response) {
      const frames = toSse([say("word ".repeat(10_000))]);
      const fill = () => {
        while (response.write(frames));
      };
      response.writeHead(200, { "content-type": "text/event-stream" }).on("drain", fill);
      fill();
    }
    const settings = { routerOptions: { stallMs: 50 } };
    const { callsign, engine, rows } = await startWatched(settings, [endless, textReply()]);
    const conversation = await converse(callsign);

    const headers = { "content-type": "application/json" };
    const client = request(`${callsign.url}/v1/responses`, { method: "POST", headers });
    client.end(JSON.stringify({ model: "test-model", conversation, input: "Hi", stream: true }));
    await once(client, "response");
    await engine.requests[0].closed;
    client.destroy();

    await expectStored(rows, "cancelled");
    expect((await callsign.create({ conversation, input: "Hi" })).status).toBe("completed");
  });
});

describe("when a turn fails midway", () => {
  it("a stream's response is stored and can be continued, and joins no conversation", async () => {
    const { callsign, engine } = await startWatched({}, [[say("Half")], textReply()]);
    const conversation = await converse(callsign);
    const { response } = await callsign.stream({ conversation, input: "Go" });

    expect([response.status, textOf(response)]).toEqual(["failed", "Half"]);
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
    expect(await itemsOf(callsign, conversation)).toEqual([]);
    await callsign.create({ previous_response_id: response.id, input: "Next" });
    expect(promptOf(engine)).toEqual(["Go", "Half", "Next"]);
  });

  it("a JSON client gets an HTTP error, and can try again in its conversation", async () => {
    const { callsign, engine } = await startWatched({}, [[say("Half")]]);
    const conversation = await converse(callsign);
    const { status, error } = await callsign.attempt({ conversation, input: "Go" });

    expect([status, error.type]).toEqual([502, "server_error"]);
    engine.answer(textReply());
    await callsign.create({ conversation, input: "Go" });
    expect(promptOf(engine)).toEqual(["Go"]);
  });
});
