import { describe, expect, it } from "vitest";
import { promptOf } from "../api/watched.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { held, toSse } from "../support/engine.ts";
import { textOf, typesOf, user, WEATHER } from "../support/items.ts";
import {
  added,
  CREATED,
  done,
  eventsOf,
  message,
  reasoning,
  replyOf,
  streamOf,
  summaryOf,
} from "../support/responses-frames.ts";
import { openSocket, startWithSocket } from "../support/socket.ts";
import { analysis, final } from "../support/tokens/harmony.ts";
import { pauseAfter } from "../support/tokens/scripts.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";
import { steerHeld } from "./steer-held.ts";

const STEERED = { status: "incomplete", incomplete_details: { reason: "steered" } };

describe("a steer of a running response", () => {
  it.each([true, false])("ends it after the current item, with 'store: %s'", async (store) => {
    const answer = held([say("One ")], [say("two."), think("Unwanted"), ...textReply("Unwanted")]);
    const { socket, engine, accepted, parent } = await steerHeld(answer, { body: { store } });

    expect(accepted).toEqual({
      type: "response.steer.accepted",
      sequence_number: 0,
      steer: { id: expect.stringMatching(/^steer_/), previous_response_id: parent.id },
    });
    expect(parent).toMatchObject({ ...STEERED, output: [{ status: "completed" }] });
    expect(await socket.end()).toMatchObject({
      status: "completed",
      previous_response_id: parent.id,
    });
    expect(promptOf(engine)).toEqual(["First", "One two.", "Steer"]);
  });

  it("hangs up on the engine, and stores what the client saw", async () => {
    const endless = held([think("Hm")]);
    let upstream;
    const answer = (response) => {
      upstream = response;
      return endless(response);
    };
    answer.release = () => upstream.write(toSse([say("Unwanted")]));
    const { callsign, engine, parent } = await steerHeld(answer);

    await engine.requests[0].closed;
    expect(typesOf(parent.output)).toEqual(["reasoning"]);
    expect(await callsign.get(`/v1/responses/${parent.id}`)).toEqual(parent);
  });

  it("ends it with no output if it has none yet", async () => {
    const answer = held([], callReply("Paris"));
    const { socket } = await startWithSocket([answer, textReply()]);
    socket.steer(await socket.begin({ input: "First", tools: [WEATHER] }), "Steer");
    await socket.until("response.steer.accepted");
    answer.release();

    expect(await socket.end()).toMatchObject({ ...STEERED, output: [] });
    expect(textOf(await socket.end())).toBe("Sunny.");
  });

  it.each([
    ["stop", { status: "completed" }],
    ["length", { incomplete_details: { reason: "max_output_tokens" } }],
  ])("leaves it its own ending when '%s' comes first", async (reason, ending) => {
    const { socket, parent } = await steerHeld(held([say("One.")], finish(reason)));
    expect(parent).toMatchObject(ending);
    expect((await socket.end()).previous_response_id).toBe(parent.id);
  });

  it("gives the successor its settings and its lane, with the limits afresh", async () => {
    const settings = {
      instructions: "Be brief.",
      temperature: 0.5,
      max_output_tokens: 50,
      metadata: { a: "b" },
    };
    const body = { ...settings, tools: [WEATHER], stream_id: "main" };
    const { socket, engine } = await steerHeld(held([say("One.")], finish()), { body });

    expect(await socket.end()).toMatchObject(settings);
    const [first, second] = engine.requests.map(({ body }) => ({ ...body, messages: [] }));
    expect(second).toEqual(first);
    expect(socket.frames.filter(({ stream_id }) => stream_id !== "main")).toEqual([]);
  });

  it("is applied with the others in the order sent, ahead of other creates", async () => {
    const answer = held([say("One.")], finish());
    const { socket, callsign } = await startWithSocket([answer, textReply()]);
    const id = await socket.begin({ input: "First" });
    const image = { type: "input_image", image_url: "data:image/png;base64,AA==" };
    const file = {
      type: "input_file",
      filename: "a.pdf",
      file_data: "data:application/pdf;base64,AA==",
    };
    socket.create({ input: "Unrelated" });
    socket.steer(id, "A");
    socket.steer(id, [user("B"), { type: "message", ...user([image, file]) }]);
    await socket.delivered();
    answer.release();

    await socket.end();
    const successor = await socket.end();
    const { data } = await callsign.get(`/v1/responses/${successor.id}/input_items?order=asc`);
    expect(data.map(({ content }) => content)).toMatchObject([
      [{ text: "A" }],
      [{ text: "B" }],
      [image, file],
    ]);
    expect((await socket.end()).previous_response_id).toBeNull();
  });

  it.each(["vllm-completions", "sglang-grpc"])("ends it between items on %s", async (protocol) => {
    const pause = pauseAfter(4);
    const scripts = [
      { says: analysis("Let me think.") + final("Unwanted"), pause },
      final("Later."),
    ];
    const { callsign, engine } = await startWithTokens(scripts, { protocol });
    const socket = await openSocket(callsign.url);
    socket.steer(await socket.begin({ model: "openai/gpt-oss-20b", input: "First" }), "Steer");
    await socket.until("response.steer.accepted");
    pause.release();

    const parent = await socket.end();
    expect(parent).toMatchObject({ ...STEERED, output: [{ type: "reasoning" }] });
    expect(textOf(parent, "reasoning")).toBe("Let me think.");
    expect([textOf(await socket.end()), engine.promptText.includes("Steer")]).toEqual([
      "Later.",
      true,
    ]);
  });
});

describe("a steer on a Responses upstream", () => {
  const upstream = { protocol: "responses", hosted_tools: true };
  const options = { later: replyOf(message("Later.")), settings: { upstream } };
  const thought = reasoning({ summary: summaryOf("Hm."), encrypted_content: "secret" });

  it("lets a hosted tool finish", async () => {
    const search = { type: "web_search_call", id: "ws_1", status: "completed" };
    const rest = [added(search, 1), done(search, 1), ...eventsOf(message("Unwanted"), 2)];
    const { parent } = await steerHeld(held(streamOf(thought), rest), options);
    expect(parent).toMatchObject({ ...STEERED, output: [{ type: "reasoning" }, search] });
  });

  it("does not cut an item that overlaps the next", async () => {
    const [opening, ...thinking] = eventsOf(thought);
    const [next, ...saying] = eventsOf(message("Whole."), 1);
    const rest = [next, ...thinking, ...saying, added(message("Unwanted", { id: "msg_2" }), 2)];
    const { parent } = await steerHeld(held([CREATED, opening], rest), options);
    expect([parent.status, textOf(parent)]).toEqual(["incomplete", "Whole."]);
  });

  it("sends back no reasoning that lacks its following item", async () => {
    const answer = held(streamOf(thought), eventsOf(message("Unwanted"), 1));
    const { socket, engine } = await steerHeld(answer, options);
    await socket.end();
    expect(engine.lastBody.input.map(({ role }) => role)).toEqual(["user", "user"]);
  });
});

describe("a steer of a response that has completed", () => {
  it("makes a successor, which can be steered in turn", async () => {
    const { socket, engine } = await startWithSocket([textReply()]);
    let response = await socket.turn({ input: "First", store: false });
    for (const input of ["A", "B"]) {
      socket.steer(response.id, input);
      expect((await socket.next()).type).toBe("response.steer.accepted");
      response = await socket.end();
    }
    expect(promptOf(engine)).toEqual(["First", "Sunny.", "A", "Sunny.", "B"]);
  });
});
