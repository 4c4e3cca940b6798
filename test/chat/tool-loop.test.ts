import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, textReply, think } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf, user, WEATHER } from "../support/items.ts";

const chatCall = (id, city) => ({
  id,
  type: "function",
  function: { name: "get_weather", arguments: JSON.stringify({ city }) },
});

describe("a tool loop on a Chat Completions engine", () => {
  it("sends one assistant message with all its calls, then the results in call order", async () => {
    const { callsign, engine } = await startWithEngine([callReply("Paris", "Tokyo"), textReply()]);
    const { response } = await callsign.stream({ input: "Weather?", tools: [WEATHER] });
    const [paris, tokyo] = callsOf(response);

    const answer = await callsign.create({
      previous_response_id: response.id,
      input: [output(tokyo.call_id, "rain"), output(paris.call_id, "sun")],
    });

    expect(textOf(answer)).toBe("Sunny.");
    expect(engine.lastBody.messages).toEqual([
      user("Weather?"),
      {
        role: "assistant",
        content: null,
        tool_calls: [chatCall("native_0", "Paris"), chatCall("native_1", "Tokyo")],
      },
      { role: "tool", tool_call_id: "native_0", content: "sun" },
      { role: "tool", tool_call_id: "native_1", content: "rain" },
    ]);
  });

  it("gives each call its own id and call_id, though the engine repeats its ids", async () => {
    const { callsign, engine } = await startWithEngine([callReply("Paris")]);
    const calls = [];
    let last;
    for (let turn = 0; turn < 3; turn++) {
      const input = last ? [output(calls.at(-1).call_id)] : "Weather?";
      last = await callsign.create({ input, previous_response_id: last?.id, tools: [WEATHER] });
      calls.push(...callsOf(last));
    }

    expect(new Set(calls.flatMap(({ id, call_id }) => [id, call_id])).size).toBe(6);
    const results = engine.lastBody.messages.filter(({ role }) => role === "tool");
    expect(results.map(({ tool_call_id }) => tool_call_id)).toEqual(["native_0", calls[1].call_id]);
  });

  it("holds a call's done events until the turn is stored", async () => {
    const frames = callReply("Paris");
    const answer = held(frames.slice(0, 2), frames.slice(2));
    const { callsign } = await startWithEngine([answer, textReply()], {
      upstream: { stream_arguments: true },
    });

    const stream = await callsign.open({ input: "Weather?", tools: [WEATHER] });
    const { response } = await stream.until("response.created");
    await stream.until("response.function_call_arguments.delta");
    expect(typesOf(stream.events).filter((type) => type.endsWith(".done"))).toEqual([]);

    answer.release();
    const { item } = await stream.until("response.output_item.done");
    const next = { previous_response_id: response.id, input: [output(item.call_id)] };
    expect((await callsign.create(next)).status).toBe("completed");
    await stream.end();
  });

  it("sends reasoning back within its tool loop, and never after it", async () => {
    const { callsign, engine } = await startWithEngine([
      [think("Look it up."), ...callReply("Paris")],
      [think("Now answer."), ...textReply()],
    ]);
    const asked = await callsign.create({ input: "Weather?", tools: [WEATHER] });
    expect(typesOf(asked.output)).toEqual(["reasoning", "function_call"]);

    const input = [output(callsOf(asked)[0].call_id)];
    const answered = await callsign.create({ previous_response_id: asked.id, input });
    expect(engine.lastBody.messages[1].reasoning_content).toBe("Look it up.");

    await callsign.create({ previous_response_id: answered.id, input: "And tomorrow?" });
    expect(JSON.stringify(engine.lastBody)).not.toMatch(/Look it up|Now answer/);
  });
});
