import { describe, expect, it } from "vitest";
import { promptOf } from "../api/watched.ts";
import { callReply, finish, fragment, textReply } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { callsOf, output, typesOf, WEATHER } from "../support/items.ts";
import { replyOf } from "../support/responses-frames.ts";
import { startWithSocket } from "../support/socket.ts";
import { steerHeld } from "./steer-held.ts";

describe("a steer of a response with calls", () => {
  const body = { tools: [WEATHER], store: false };
  const [opening, ...rest] = callReply("Paris", "Rome");
  const answersTo = (parent) => ({
    previous_response_id: parent.id,
    input: callsOf(parent).map(({ call_id }) => output(call_id)),
  });

  it("lets the calls become whole, and waits for their outputs", async () => {
    const { socket, engine, accepted, parent } = await steerHeld(held([opening], rest), {
      body: { ...body, temperature: 0.5 },
    });
    const required_input = callsOf(parent).map(({ call_id, name }) => ({
      type: "function_call_output",
      call_id,
      name,
    }));
    const pending = { type: "response.steer.pending", reason: "waiting_for_required_input" };
    expect([parent.status, required_input.length]).toEqual(["completed", 2]);
    expect(await socket.next()).toEqual({
      ...pending,
      sequence_number: 1,
      steer: accepted.steer,
      required_input,
    });

    socket.steer(parent.id, "Another");
    const { steer } = await socket.next();
    expect(await socket.next()).toMatchObject({ ...pending, steer, required_input });

    await socket.turn({ ...answersTo(parent), temperature: 1 });
    expect(promptOf(engine).slice(2).join()).toMatch(/^sunny,sunny,Steer\W+Another$/);
    expect([engine.requests.length, engine.lastBody.temperature]).toEqual([2, 1]);
    expect(typesOf(socket.frames).filter((type) => type === pending.type)).toHaveLength(2);
  });

  it("goes before the input of a create that came early, and is never pending", async () => {
    const answer = held([opening], callReply("Paris").slice(1));
    const { socket, callsign } = await startWithSocket([answer, textReply()], {
      upstream: { stream_arguments: true },
    });
    const id = await socket.begin({ input: "First", tools: [WEATHER] });
    const { item } = await socket.until("response.output_item.added");
    socket.create({ previous_response_id: id, input: [output(item.call_id)] });
    socket.steer(id, "Steer");
    await socket.delivered();
    answer.release();

    await socket.end();
    const { data } = await callsign.get(
      `/v1/responses/${(await socket.end()).id}/input_items?order=asc`,
    );
    expect(typesOf(data)).toEqual(["message", "function_call_output"]);
    expect(typesOf(socket.frames)).not.toContain("response.steer.pending");
  });

  it("names the output that each kind of call needs", async () => {
    const calls = [
      ["note", { input: "Hi" }],
      ["tool_search", { query: "more" }],
    ];
    const frames = calls.map(([name, args], index) =>
      fragment({ index, id: name, name, args: JSON.stringify(args) }),
    );
    const parameters = { type: "object", properties: { query: { type: "string" } } };
    const search = { type: "tool_search", execution: "client", parameters };
    const tools = [{ type: "custom", name: "note" }, search];
    const { socket, parent } = await steerHeld(held(frames, finish("tool_calls")), {
      body: { tools },
    });

    const [custom, searching] = parent.output;
    expect((await socket.next()).required_input).toEqual([
      { type: "custom_tool_call_output", call_id: custom.call_id },
      { type: "tool_search_output", call_id: searching.call_id, execution: "client" },
    ]);
  });

  it("does not wait for a call that the token limit cut", async () => {
    const { socket, parent } = await steerHeld(held([opening], finish("length")), { body });
    expect((await socket.end()).previous_response_id).toBe(parent.id);
  });

  it("waits for an approval", async () => {
    const request = {
      type: "mcp_approval_request",
      id: "mcpr_1",
      name: "a",
      server_label: "b",
      arguments: "{}",
    };
    const settings = { upstream: { protocol: "responses" } };
    const { socket } = await startWithSocket([replyOf(request)], settings);
    socket.steer((await socket.turn({ input: "First" })).id, "Steer");

    expect((await socket.until("response.steer.pending")).required_input).toEqual([
      { type: "mcp_approval_response", approval_request_id: "mcpr_1" },
    ]);
  });
});
