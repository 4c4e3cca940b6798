import { describe, expect, it } from "vitest";
import { converse, promptOf } from "../api/watched.ts";
import { callReply, say, textReply } from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { assistant, output, user, WEATHER } from "../support/items.ts";
import { openSocket, startWithSocket } from "../support/socket.ts";

function failure(code, steer) {
  return {
    type: "response.steer.failed",
    sequence_number: expect.any(Number),
    steer,
    error: { type: "invalid_request_error", code, message: expect.any(String) },
  };
}

async function expectRefused(socket, id, code, input = "Steer") {
  socket.steer(id, input);
  const frame = await socket.until("response.steer.failed");
  expect(frame).toEqual(failure(code, { previous_response_id: id, input }));
}

/** Returns the frame that would give the steer back. */
async function accept(socket, id, code) {
  socket.steer(id, "Steer");
  const { steer } = await socket.until("response.steer.accepted");
  return failure(code, { ...steer, input: "Steer" });
}

describe("a steer is refused", () => {
  it("when it holds anything but user messages, and is never applied", async () => {
    const { socket, engine } = await startWithSocket([textReply()]);
    const { id } = await socket.turn({ input: "First" });
    const faults = [
      [{ stream_id: "main" }, "stream_id"],
      [{ temperature: 1 }, "temperature"],
      [{ previous_response_id: undefined }, "previous_response_id"],
      [{ input: undefined }, "input"],
      [{ input: 7 }, "input"],
      [{ input: [] }, "input"],
      [{ input: [assistant("Hi")] }, "input[0].role"],
      [{ input: [{ content: "Hi" }] }, "input[0].role"],
      [{ input: [{ role: "user" }] }, "input[0].content"],
      [{ input: [{ ...user("Hi"), id: "msg_1" }] }, "input[0].id"],
      [{ input: [output("call_1")] }, "input[0].type"],
      [{ input: [{ type: "item_reference", id: "msg_1" }] }, "input[0].type"],
      [{ input: [user([{ type: "output_text", text: "Hi" }])] }, "input[0].content[0].type"],
      [{ input: [user([{ type: "input_text" }])] }, "input[0].content[0].text"],
    ];

    for (const [fault, param] of faults) {
      const sent = { type: "response.steer", previous_response_id: id, input: "Hi", ...fault };
      socket.send(sent);
      const frame = await socket.next();
      const { previous_response_id, input } = sent;
      expect(frame).toEqual(failure("invalid_input", { previous_response_id, input }));
      expect(frame.error.message).toContain(`'${param}'`);
    }
    await socket.turn({ previous_response_id: id, input: "Next" });
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next"]);
  });

  it("when its target is unknown, another socket's, or no longer the latest", async () => {
    const { socket, callsign } = await startWithSocket([textReply()]);
    const older = await socket.turn({ input: "First" });
    const latest = await socket.turn({ input: "Second" });

    await expectRefused(socket, "resp_unknown", "response_not_found");
    await expectRefused(socket, older.id, "response_not_found");
    await expectRefused(await openSocket(callsign.url), latest.id, "response_not_found");
  });

  it("when its target is in a conversation, is a warm-up, or may compact", async () => {
    const { socket, callsign } = await startWithSocket([textReply()]);
    const bodies = [
      { conversation: await converse(callsign) },
      { generate: false },
      { context_management: [{ type: "compaction" }] },
    ];
    for (const body of bodies) {
      const { id } = await socket.turn({ input: "First", ...body });
      await expectRefused(socket, id, "steering_not_supported");
    }
  });

  it("when its target is being continued", async () => {
    const { socket } = await startWithSocket([textReply(), held([])]);
    const { id } = await socket.turn({ input: "First" });
    await socket.begin({ previous_response_id: id, input: "Next" });
    await expectRefused(socket, id, "response_already_completed");
  });

  it.each([
    ["many", 32, "Steer"],
    ["large", 2, "x".repeat(2000)],
  ])("when those that wait are too %s", async (_, fitting, input) => {
    const { socket } = await startWithSocket([held([])], { limits: { body_bytes: 5000 } });
    const id = await socket.begin({ input: "First" });
    for (let count = 0; count < fitting; count++) socket.steer(id, input);

    await expectRefused(socket, id, "too_many_pending_steers", input);
    expect(socket.frames.filter(({ steer }) => steer?.id)).toHaveLength(fitting);
  });
});

describe("an accepted steer is given back under its id", () => {
  it("when its target fails", async () => {
    const answer = held([say("Hm")]);
    const { socket } = await startWithSocket([answer]);
    const id = await socket.begin({ input: "First" });
    const expected = await accept(socket, id, "response_not_active");
    answer.release();

    expect((await socket.end()).status).toBe("failed");
    expect(await socket.next()).toEqual(expected);
  });

  it("when the successor is refused, and is not applied later", async () => {
    const refusal = status(400, { error: { message: "No." } });
    const { socket, engine } = await startWithSocket([textReply(), refusal, textReply()]);
    const { id } = await socket.turn({ input: "First", store: false });
    const expected = await accept(socket, id, "successor_creation_failed");
    expect(await socket.next()).toEqual(expected);

    await socket.turn({ previous_response_id: id, input: "Next" });
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "Next"]);
  });

  async function startPending(code) {
    const { socket, engine } = await startWithSocket([callReply("Paris"), textReply()]);
    const { id } = await socket.turn({ input: "First", tools: [WEATHER] });
    const expected = await accept(socket, id, code);
    await socket.until("response.steer.pending");
    return { socket, engine, id, expected };
  }

  it("before the refusal of the create that was to carry it", async () => {
    const { socket, id, expected } = await startPending("successor_creation_failed");
    socket.create({ previous_response_id: id, input: "No output" });

    expect(await socket.next()).toEqual(expected);
    expect(await socket.next()).toMatchObject({ type: "error", status: 400 });
  });

  it("when its lane goes on to something else", async () => {
    const { socket, engine, expected } = await startPending("response_not_active");
    await socket.turn({ input: "Unrelated" });

    expect(await socket.next()).toEqual(expected);
    expect(promptOf(engine)).toEqual(["Unrelated"]);
  });
});
