import { describe, expect, it } from "vitest";
import { BACKENDS } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, delta, finish, say, textReply, think } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf } from "../support/items.ts";
import { startWithShop } from "../support/mcp-server.ts";
import {
  message,
  reasoning,
  replyOf,
  summaryOf,
  textPart,
  thoughtsOf,
} from "../support/responses-frames.ts";
import { CLIENTS, responseTo, startResponses } from "../support/responses-upstream.ts";
import { ASK, leaked, PEARS, runnable } from "./look.ts";

const LOOKS = [["look", { q: "pears" }]];
const OPENERLESS = "<function=look><parameter=q>pears</parameter></function></tool_call>";

describe.each(BACKENDS)("a call that leaks as text from $backend", ({ start, says, promptOf }) => {
  it.each(CLIENTS)("reaches a $client client as a call, and no markup does", async ({ stream }) => {
    const { callsign, engine } = await start([says(`One moment.\n${OPENERLESS}`), says("Found.")]);
    const response = await responseTo(callsign, { ...ASK, stream });

    expect([textOf(response).trim(), runnable(response)]).toEqual(["One moment.", LOOKS]);
    expect(response.status).toBe("completed");

    const input = [output(callsOf(response)[0].call_id)];
    await callsign.create({ ...ASK, previous_response_id: response.id, input });
    expect(promptOf(engine)).not.toContain("<function=");
    expect(await callsign.repairs()).toMatchObject({ call_recovered: 1 });
  });
});

describe("a leaked call", () => {
  const replyTo = async (frames, body = ASK, upstream = {}) => {
    const { callsign, engine } = await startWithEngine([frames], { upstream });
    return { ...(await callsign.stream(body)), callsign, engine };
  };

  it("leaves no message when it is all that the model said", async () => {
    const { response, text, callsign } = await replyTo(textReply(`\n${leaked()}\n`));
    expect(typesOf(response.output)).toEqual(["function_call"]);
    expect(text).not.toContain("tool_call>");
    expect(callsign.logs.find(({ repairs }) => repairs).repairs).toEqual(["call_recovered"]);
  });

  it("is recovered when the engine says that it found a call, and sends none", async () => {
    const { response } = await replyTo([say(leaked()), ...finish("tool_calls")]);
    expect(runnable(response)).toEqual(LOOKS);
  });

  it("may be one of several, which keep their order", async () => {
    const { response } = await replyTo(textReply(`${leaked()}\n${leaked('{"q":"figs"}')}`));
    expect(runnable(response)).toEqual([...LOOKS, ["look", { q: "figs" }]]);
  });

  it("is mended and validated like any other", async () => {
    const { response } = await replyTo(textReply(leaked('{"q":"pears","limit":"3",}', "Look")));
    expect(runnable(response)).toEqual([["look", { q: "pears", limit: 3 }]]);
  });

  it("meets a tool_choice that demands a call, and obeys parallel_tool_calls", async () => {
    const body = { ...ASK, tool_choice: "required", parallel_tool_calls: false };
    const { response } = await replyTo(textReply(leaked() + leaked('{"q":"figs"}')), body);
    expect(runnable(response)).toEqual(LOOKS);
  });

  it.each([
    ["alone", []],
    ["before a blank message", [say("\n\n")]],
  ])("is recovered from the end of the reasoning, %s", async (_, rest) => {
    const frames = [think("I will look.\n"), think(leaked()), ...rest, ...finish()];
    const { response, text, callsign, engine } = await replyTo(frames);

    expect(typesOf(response.output)).toEqual(["reasoning", "function_call"]);
    expect([textOf(response, "reasoning"), runnable(response)]).toEqual(["I will look.\n", LOOKS]);
    expect(text).not.toContain("tool_call>");
    expect([engine.requests.length, await callsign.repairs()]).toEqual([
      1,
      { call_in_reasoning: 1 },
    ]);
  });

  it.each([
    ["an answer", "No need.", []],
    ["a call in the text", leaked('{"q":"figs"}'), [["look", { q: "figs" }]]],
  ])("is only a draft in reasoning that %s follows", async (_, text, calls) => {
    const { response } = await replyTo([think(leaked()), ...textReply(text)]);
    expect([textOf(response, "reasoning"), runnable(response)]).toEqual([leaked(), calls]);
  });

  it("is only a draft in reasoning that a refusal follows", async () => {
    const { response } = await replyTo([think(leaked()), delta({ refusal: "No." }), ...finish()]);
    expect(typesOf(response.output)).toEqual(["reasoning", "message"]);
  });

  it.each([
    ["names a tool that was not offered", leaked(PEARS, "erase")],
    ["is followed by prose", `${leaked()} is how I would call it.`],
    ["stands in a code fence", `Like this:\n\`\`\`\n${leaked()}\n\`\`\``],
    ["stands in a fence that is never closed", `Like this:\n\`\`\`xml\n${leaked()}`],
    ["is not whole", '<tool_call>{"name":"look","arguments":{"q":"pea'],
    ["is followed by one that is not whole", `${leaked()}<tool_call>{"name":"look","argu`],
    ["is only the start of a tag", "Less than is <"],
  ])("stays text when it %s", async (_, text) => {
    const { response, callsign } = await replyTo(textReply(text));
    expect([typesOf(response.output), textOf(response)]).toEqual([["message"], text]);
    expect(await callsign.repairs()).toEqual({});
  });

  it.each([
    ["the request has no tools", { input: "Hi" }, {}],
    ["tool_choice is none", { ...ASK, tool_choice: "none" }, {}],
    ["mend_calls is off", ASK, { mend_calls: false }],
  ])("stays text when %s", async (_, body, upstream) => {
    const { response } = await replyTo(textReply(leaked()), body, upstream);
    expect([typesOf(response.output), textOf(response)]).toEqual([["message"], leaked()]);
  });

  describe.each([
    ["a missing brace", leaked('{"q":"pears"').replace("}<", "<")],
    ["a missing outer brace", leaked(PEARS).replace("}<", "<")],
    ["a field beside its arguments", leaked(`${PEARS},"limit":3`)],
    ["an unescaped quote", leaked('{"q":"5" pears"}')],
    ["an unclosed value", "<tool_call><function=look><parameter=q>pears</tool_call>"],
    ["a missing brace, before a whole one", leaked('{"q":{"a":1').replace("}<", "<") + leaked()],
  ])("whose markup is closed, but which has %s,", (_, markup) => {
    it("is asked for again, and its markup is not shown", async () => {
      const { callsign, engine } = await startWithEngine([
        textReply(`Well. ${markup}`),
        textReply(leaked()),
      ]);
      const { response } = await callsign.stream(ASK);

      expect([textOf(response), runnable(response)]).toEqual(["Well. ", LOOKS]);
      expect(engine.lastBody.messages.at(-1).content).toContain(markup);
    });

    it("is released unchanged as text if the model does no better", async () => {
      const { response } = await replyTo(textReply(markup));
      expect([typesOf(response.output), textOf(response)]).toEqual([["message"], markup]);
    });

    it("is not asked for again if prose follows it", async () => {
      const { response, engine } = await replyTo(textReply(`${markup} is wrong.`));
      expect([textOf(response), engine.requests.length]).toEqual([`${markup} is wrong.`, 1]);
    });
  });

  it("stays text beside a structured call", async () => {
    const { response } = await replyTo([say(leaked()), ...callsReply(["look", { q: "figs" }])]);
    expect([textOf(response), runnable(response)]).toEqual([leaked(), [["look", { q: "figs" }]]]);
  });

  it("stays text in a reply that was cut", async () => {
    const { response } = await replyTo([say(leaked()), ...finish("length")]);
    expect([response.status, textOf(response), callsOf(response)]).toEqual([
      "incomplete",
      leaked(),
      [],
    ]);
  });

  it("does not delay the text before it, nor text that has stopped looking like one", async () => {
    const answer = held([say("The tag <tool_call>"), say(" is markup.")], finish());
    const { callsign } = await startWithEngine([answer]);
    const stream = await callsign.open(ASK);

    const deltas = () => stream.events.map(({ delta = "" }) => delta).join("");
    await stream.until(() => deltas() === "The tag <tool_call> is markup.");
    answer.release();
    expect((await stream.end()).status).toBe("completed");
  });

  it("is recovered for a lowered tool", async () => {
    const tools = [{ type: "custom", name: "patch" }];
    const { response } = await replyTo(textReply(leaked('{"input":"+a\nb"}', "patch")), {
      ...ASK,
      tools,
    });
    expect(response.output).toMatchObject([{ type: "custom_tool_call", input: "+a\nb" }]);
  });

  it("is recovered, and run, for a hosted tool", async () => {
    const asks = textReply(leaked('{"item":"tea",}', "mcp__shop__price"));
    const { callsign, ask } = await startWithShop([asks, textReply("Three.")]);
    const { response } = await callsign.stream(ask());

    expect(typesOf(response.output)).toEqual(["mcp_list_tools", "mcp_call", "message"]);
    expect(response.output[1].output).toBe("tea costs 3");
  });
});

describe("a Responses upstream's text, while it is scanned for calls", () => {
  it("keeps its parts, annotations and logprobs in their places", async () => {
    const annotations = [
      { type: "url_citation", url: "u", title: "t", start_index: 0, end_index: 1 },
    ];
    const logprobs = [{ token: "<", logprob: -1, bytes: [60], top_logprobs: [] }];
    const content = [textPart("<tool", { annotations, logprobs }), textPart("s are good <")];
    const { callsign } = await startResponses([replyOf(message("", { content }))]);

    const { response } = await callsign.stream(ASK);
    expect(response.output).toMatchObject([{ content }]);
  });

  it("yields a call that was left in a summary of the reasoning", async () => {
    const { callsign } = await startResponses([
      replyOf(reasoning({ summary: summaryOf(leaked()) })),
    ]);
    const { response, text } = await callsign.stream(ASK);

    expect(runnable(response)).toEqual(LOOKS);
    expect(text).not.toContain("tool_call>");
  });

  it.each([
    ["a summary comes before the reasoning", "I will look."],
    ["the summary repeats the reasoning", leaked()],
  ])("yields one call when %s", async (_, summary) => {
    const item = reasoning({ summary: summaryOf(summary), content: thoughtsOf(leaked()) });
    const { callsign } = await startResponses([replyOf(item)]);
    expect(runnable((await callsign.stream(ASK)).response)).toEqual(LOOKS);
  });

  it("yields the calls of two messages in a row", async () => {
    const second = message(leaked('{"q":"figs"}'), { id: "msg_up_2" });
    const { callsign } = await startResponses([replyOf(message(leaked()), second)]);
    const { response } = await callsign.stream(ASK);
    expect(typesOf(response.output)).toEqual(["function_call", "function_call"]);
  });
});
