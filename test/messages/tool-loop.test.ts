import { describe, expect, it } from "vitest";
import { BACKENDS, inOrder } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, finish, fragment, textReply, think } from "../support/chat-frames.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { assistant, typesOf, user } from "../support/items.ts";
import { createMessage, text, toolResult, toolUse, WEATHER_TOOL } from "../support/messages.ts";
import { message, reasoning, replyOf, weatherCall } from "../support/responses-frames.ts";
import { CLIENTS, startResponses } from "../support/responses-upstream.ts";

/** A client that keeps its history, and answers every call with "sunny" and these further blocks. */
function conversationWith(callsign, body) {
  const messages = [user("Weather?")];
  return {
    messages,
    async turn(...extra) {
      const reply = await createMessage(callsign, { tools: [WEATHER_TOOL], messages, ...body });
      const calls = reply.content.filter(({ type }) => type === "tool_use");
      const results = calls.map(({ id }) => toolResult(id));
      messages.push(assistant(reply.content), user([...results, ...extra]));
      return reply;
    },
  };
}

const thoughtsIn = ({ lastBody }) =>
  lastBody.messages
    .filter(({ role }) => role === "assistant")
    .map((each) => each.reasoning_content);

describe.each(BACKENDS)("on $backend", ({ backend, start, says, calls, promptOf }) => {
  it.each(CLIENTS)("a $client client finishes a tool loop", async ({ stream }) => {
    const { callsign, engine } = await start([
      calls("get_weather", { city: "Oslo" }),
      says("Warm."),
    ]);
    const model = backend === "Harmony" ? "gpt-oss-20b" : "test-model";
    const { turn } = conversationWith(callsign, { model, stream });

    expect((await turn()).stop_reason).toBe("tool_use");
    expect(await turn()).toMatchObject({ content: [text("Warm.")], stop_reason: "end_turn" });
    expect(promptOf(engine)).toMatch(inOrder("Weather?", "Oslo", "sunny"));
  });
});

describe("a loop's reasoning", () => {
  const answers = () => [
    [think("First."), ...callReply("Oslo")],
    [think("Second."), ...callReply("Rome")],
    [think("Third."), ...textReply()],
    textReply(),
  ];

  it.each(["summarized", "omitted"])(
    "reaches the engine again with the display %s, also past text after the results",
    async (display) => {
      const { callsign, engine } = await startWithEngine(answers());
      const { turn } = conversationWith(callsign, { thinking: { type: "adaptive", display } });
      for (const _ of [1, 2, 3]) await turn(text("Remember the list."));
      expect(thoughtsIn(engine)).toEqual(["First.", "Second."]);

      await turn();
      expect(thoughtsIn(engine)).toEqual([undefined, undefined, undefined]);
    },
  );

  it("outlasts the loop if the client keeps all thinking, so that each prompt extends the last", async () => {
    const { callsign, engine } = await startWithEngine(answers());
    const edits = [{ type: "clear_thinking_20251015", keep: "all" }];
    const { turn } = conversationWith(callsign, { context_management: { edits } });
    for (const _ of [1, 2, 3, 4]) await turn(text("More."));

    const prompts = engine.requests.flatMap(({ body }) =>
      body ? JSON.stringify(body.messages) : [],
    );
    for (const prompt of prompts) expect(prompts.at(-1)).toContain(prompt.slice(0, -1));
    expect(thoughtsIn(engine)).toEqual(["First.", "Second.", "Third."]);
  });

  it.each([
    ["another server's signature", "EqQBCgIYAh", "Mine."],
    ["no signature", "", "Mine."],
    ["a forged signature", "cs1.AAAA", "Mine."],
  ])("with %s is at most passed on as text", async (_, signature, sent) => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const thoughts = [
      { type: "redacted_thinking", data: "EmwKAhgB" },
      { type: "thinking", thinking: "Mine.", signature },
    ];
    const messages = [user("Hi"), assistant([...thoughts, toolUse("a")]), user([toolResult("a")])];
    await createMessage(callsign, { messages });

    expect(thoughtsIn(engine)).toEqual([sent]);
    expect(JSON.stringify(engine.lastBody)).not.toMatch(/EqQB|EmwK|cs1/);
  });

  it("is not opened for another tenant", async () => {
    const keys = ["a", "b"].map((tenant) => ({ key: `key-${tenant}`, tenant }));
    const { callsign, engine } = await startWithEngine(answers(), { keys });
    const { turn, messages } = conversationWith(callsign, {
      thinking: { type: "adaptive", display: "omitted" },
    });
    await turn();
    await createMessage(callsign.withKey("key-b"), { messages });
    expect(thoughtsIn(engine)).toEqual([undefined]);
  });

  describe.each(CLIENTS)("from a $client client", ({ stream }) => {
    it("brings back OpenAI's encrypted content", async () => {
      const hidden = reasoning({ encrypted_content: "theirs" });
      const { callsign, engine } = await startResponses([
        replyOf(hidden, weatherCall("Oslo")),
        replyOf(message()),
      ]);
      const { turn } = conversationWith(callsign, { stream });
      expect(JSON.stringify(await turn())).not.toContain("theirs");

      await turn();
      expect(engine.lastBody.input[1]).toMatchObject({ encrypted_content: "theirs" });
    });

    it("brings back the signature of a Gemini call, in a block before that call", async () => {
      const extra_content = { google: { thought_signature: "theirs" } };
      const signed = fragment({
        index: 0,
        id: "a",
        name: "get_weather",
        args: "{}",
        extra_content,
      });
      const { callsign, engine } = await startWithEngine([[signed, ...finish()], textReply()]);
      const { turn } = conversationWith(callsign, { stream });
      expect(typesOf((await turn()).content)).toEqual(["thinking", "tool_use"]);

      await turn();
      expect(engine.lastBody.messages[1].tool_calls).toMatchObject([{ id: "a", extra_content }]);
    });
  });
});

describeWithCorpus("a real agent's request", () => {
  it.each(listCorpus("agents"))("in %s is accepted", async (name) => {
    const { url, headers, body } = JSON.parse(readCorpus("agents", name));
    const { callsign } = await startWithEngine([textReply()]);
    const own = Object.entries(headers).filter(([header]) => /^(anthropic|x)-/.test(header));
    const reply = await callsign.request("POST", url, body, { headers: Object.fromEntries(own) });

    expect(reply.status, reply.text).toBe(200);
    expect(reply.text).toMatch(url.includes("count_tokens") ? /input_tokens/ : /Sunny/);
  });
});
