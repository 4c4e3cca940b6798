import { describe, expect, it } from "vitest";
import { OLD_CLAUDE, startAnthropic, startAnthropicEngine } from "../support/anthropic-engine.ts";
import {
  errorBody,
  messageOf,
  redacted,
  says,
  text,
  thinking,
  toolUse,
} from "../support/anthropic-frames.ts";
import { startCallsign } from "../support/callsign.ts";
import { createChat, resultOf } from "../support/chat-completions.ts";
import { callReply, textReply, think } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { assistant, callsOf, output, textOf, typesOf, user, WEATHER } from "../support/items.ts";
import { createMessage, toolResult, WEATHER_TOOL } from "../support/messages.ts";

const step = (thought) =>
  messageOf([thinking(thought), redacted("hidden"), text("Looking."), toolUse("get_weather")]);
const outputsFor = (response) => callsOf(response).map(({ call_id }) => output(call_id));
const blocksOfReplies = ({ lastBody }) =>
  lastBody.messages
    .filter(({ role }) => role === "assistant")
    .map(({ content }) => typesOf(content));

/** Each way to keep a history. It returns a function that takes one turn, and answers its calls. */
const CLIENTS = {
  "a stored chain"(callsign) {
    let last;
    return async (body) => {
      const input = last ? outputsFor(last) : "Weather?";
      last = await callsign.create({
        tools: [WEATHER],
        previous_response_id: last?.id,
        input,
        ...body,
      });
      return last;
    };
  },
  "a history that the client replays without ids"(callsign) {
    const input = [user("Weather?")];
    return async () => {
      const { response } = await callsign.stream({ tools: [WEATHER], input, store: false });
      input.push(
        ...response.output.map(({ id, content, ...item }) =>
          item.type === "message" ? { ...item, content } : item,
        ),
        ...outputsFor(response),
      );
      return response;
    };
  },
  "a Messages client"(callsign) {
    const messages = [user("Weather?")];
    return async () => {
      const body = {
        messages,
        tools: [WEATHER_TOOL],
        thinking: { type: "adaptive", display: "omitted" },
        stream: true,
      };
      const { content } = await createMessage(callsign, body);
      messages.push(assistant(content), user([toolResult(content.at(-1).id)]));
      return content;
    };
  },
  "a Chat Completions client"(callsign) {
    const messages = [user("Weather?")];
    return async () => {
      const { message } = await createChat(callsign, { messages, stream: true });
      messages.push(message, resultOf(message.tool_calls?.[0].id));
      return message;
    };
  },
};

describe("thinking and redacted thinking", () => {
  it.each(Object.keys(CLIENTS))("return in place through %s", async (client) => {
    const { callsign, engine } = await startAnthropic([step("One."), step("Two."), says()]);
    const turn = CLIENTS[client](callsign);
    const shown = [await turn(), await turn(), await turn()];

    expect(engine.refusals).toEqual([]);
    expect(blocksOfReplies(engine)).toEqual(
      Array(2).fill(["thinking", "redacted_thinking", "text", "tool_use"]),
    );
    expect(JSON.stringify(shown)).not.toContain(engine.lastBody.messages[1].content[0].signature);
  });

  it.each([
    { model: undefined, name: "new" },
    { model: OLD_CLAUDE, name: "claude-haiku-4-5" },
  ])(
    "are left out once new instructions have made their signatures invalid, on $name",
    async ({ model, name }) => {
      const { callsign, engine } = await startAnthropic([step("One."), says()], { model });
      const turn = CLIENTS["a stored chain"](callsign);
      const body = { model: name, reasoning: { effort: "low" } };
      await turn(body);

      expect(textOf(await turn({ ...body, instructions: "Be brief." }))).toBe("Sunny.");
      expect(engine.refusals).toEqual([expect.stringContaining("Invalid `signature`")]);
      expect(blocksOfReplies(engine)).toEqual([["text", "tool_use"]]);
    },
  );

  it("stay between the calls that they stood between", async () => {
    const blocks = [
      thinking("One."),
      toolUse("get_weather"),
      thinking("Two."),
      toolUse("get_weather"),
    ];
    const { callsign, engine } = await startAnthropic([messageOf(blocks), says()]);
    const turn = CLIENTS["a stored chain"](callsign);
    await turn();
    await turn();
    expect(blocksOfReplies(engine)).toEqual([typesOf(blocks)]);
  });

  it("do not keep a truncated history from going on", async () => {
    const overflow = status(
      400,
      errorBody("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
    );
    const { callsign } = await startAnthropic([says("Hello."), step("One."), overflow, says()]);
    const first = await callsign.create({ input: "Hi" });
    const turn = CLIENTS["a stored chain"](callsign);
    await turn({ previous_response_id: first.id });
    expect(textOf(await turn({ truncation: "auto" }))).toBe("Sunny.");
  });

  it("that was cut, and so has no signature, is not sent back", async () => {
    const cut = messageOf([thinking("Hm")], { stop_reason: "max_tokens" });
    const { callsign, engine } = await startAnthropic([cut, says()]);
    const { id } = await callsign.create({ input: "Hi" });
    await callsign.create({ previous_response_id: id, input: "Go on." });
    expect([engine.refusals, blocksOfReplies(engine)]).toEqual([[], []]);
  });
});

describe("a tool loop that moves between upstreams", () => {
  it.each(Object.keys(CLIENTS))("gives each only its own signatures through %s", async (client) => {
    const down = status(503, "Down");
    const local = await startEngine(
      [think("Local."), ...callReply("Oslo")],
      down,
      down,
      textReply(),
    );
    const first = await startAnthropicEngine([step("One."), down]);
    const second = await startAnthropicEngine([step("Two.")]);
    const upstreams = [local, first, second].map(({ url }, at) => ({
      name: `upstream-${at}`,
      urls: [url],
      protocol: at === 0 ? "chat" : "anthropic",
      models: ["test-model"],
    }));
    const turn = CLIENTS[client](await startCallsign({ upstreams }));
    for (const _ of [1, 2, 3, 4]) await turn();

    expect([first.refusals, second.refusals]).toEqual([[], []]);
    expect(blocksOfReplies(first)).toEqual([
      ["tool_use"],
      ["thinking", "redacted_thinking", "text", "tool_use"],
    ]);
    expect(blocksOfReplies(second)).toEqual([["tool_use"], ["text", "tool_use"]]);
    expect(JSON.stringify(local.lastBody)).not.toMatch(/signature|cs1\.|One\.|Two\./);
  });

  it("goes on without thinking on a model with a budget, since it began without", async () => {
    const { callsign, engine } = await startAnthropic([says()], { model: OLD_CLAUDE });
    const input = [
      user("Hi"),
      { type: "function_call", call_id: "a", name: "f", arguments: "{}" },
      output("a"),
    ];
    await callsign.create({ model: "claude-haiku-4-5", input, reasoning: { effort: "low" } });
    expect([engine.refusals, engine.lastBody.thinking]).toEqual([[], undefined]);
  });
});
