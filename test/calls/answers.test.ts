import { describe, expect, it } from "vitest";
import { BACKENDS } from "../support/backends.ts";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, delta, finish, say, textReply, think } from "../support/chat-frames.ts";
import { held, raw, toSse } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf } from "../support/items.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { CLIENTS, failureOf, responseTo, startResponses } from "../support/responses-upstream.ts";
import { ASK, PEARS, runnable } from "./look.ts";

const schema = {
  type: "object",
  properties: { price: { type: "number" } },
  required: ["price"],
  additionalProperties: false,
};
const formatOf = (strict) => ({ format: { type: "json_schema", name: "quote", strict, schema } });
const QUOTE = { input: "Price?", text: formatOf(true) };
const THREE = '{"price":3}';

describe.each(BACKENDS)("a strict format that $backend ignores", ({ start, says, promptOf }) => {
  it.each(CLIENTS)(
    "is asked for again, and no prose reaches a $client client",
    async ({ stream }) => {
      const { callsign, engine } = await start([says("It costs three."), says(THREE)]);
      const response = await responseTo(callsign, { ...QUOTE, stream });

      expect([typesOf(response.output), textOf(response)]).toEqual([["message"], THREE]);
      expect(promptOf(engine)).toMatch(/It costs three.*is not JSON/s);
    },
  );

  it.each([["It costs three."], ['{"price":"three"}']])("fails the turn for %j", async (text) => {
    const { callsign } = await start([says(text)]);
    expect((await failureOf(callsign, { ...QUOTE, stream: true })).code).toBe(
      "text_format_violated",
    );
    expect(await callsign.repairs()).toMatchObject({ answer_invalid: 3, asked_again: 2 });
  });
});

describe("an answer under a strict format", () => {
  it("loses its code fence", async () => {
    const { callsign } = await startWithEngine([
      [say("```json\n"), say(THREE), say("\n```"), ...finish()],
    ]);
    const { response } = await callsign.stream(QUOTE);
    expect([textOf(response).trim(), await callsign.repairs()]).toEqual([
      THREE,
      { answer_mended: 1 },
    ]);
  });

  it("streams as it comes if it begins like JSON", async () => {
    const answer = held([say(' {"price"')], [say(":3}"), ...finish()]);
    const { callsign } = await startWithEngine([answer]);
    const stream = await callsign.open(QUOTE);

    await stream.until("response.output_text.delta");
    answer.release();
    expect(textOf(await stream.end())).toBe(` ${THREE}`);
  });

  it("stays as commentary if it was streamed before it proved wrong", async () => {
    const { callsign } = await startWithEngine([textReply('{"price":"three"}'), textReply(THREE)]);
    const { response } = await callsign.stream(QUOTE);
    expect(response.output.map(({ phase, content }) => [phase, content[0].text])).toEqual([
      ["commentary", '{"price":"three"}'],
      [undefined, THREE],
    ]);
  });

  it("fails the turn if it proves wrong when the client already has it as final", async () => {
    const frames = [say('{"price":"three"}'), think("Hm."), ...finish()];
    const { callsign, engine } = await startWithEngine([frames, textReply(THREE)]);
    const { code } = await failureOf(callsign, { ...QUOTE, stream: true });
    expect([code, engine.requests.length]).toEqual(["text_format_violated", 1]);
  });

  it("is mended for a client that does not stream", async () => {
    const { callsign } = await startWithEngine([textReply('{"price":3,}')]);
    expect(textOf(await callsign.create(QUOTE))).toBe(THREE);
  });

  it("may be a refusal", async () => {
    const { callsign } = await startWithEngine([[delta({ refusal: "No." }), ...finish()]]);
    expect((await callsign.create(QUOTE)).output[0].content).toEqual([
      { type: "refusal", refusal: "No." },
    ]);
  });

  it("is given as it is if it was cut", async () => {
    const { callsign } = await startWithEngine([[say("It costs"), ...finish("length")]]);
    const { response } = await callsign.stream(QUOTE);
    expect([response.status, textOf(response)]).toEqual(["incomplete", "It costs"]);
  });

  it("is not checked if the format is not strict", async () => {
    const { callsign } = await startWithEngine([textReply("It costs three.")]);
    expect(textOf(await callsign.create({ ...QUOTE, text: formatOf(false) }))).toBe(
      "It costs three.",
    );
  });
});

describe("tools with an answer format", () => {
  /** As in vLLM, a format's grammar binds from the first token, so the model cannot call a tool. */
  function grammarEngine(afterResult) {
    return (response, { response_format, messages }) => {
      const hasResult = messages.some(({ role }) => role === "tool");
      const free = hasResult
        ? textReply(afterResult)
        : [say("Looking."), ...callsReply(["look", PEARS])];
      const bound = textReply(hasResult ? THREE : '{"price":99}');
      raw(toSse(response_format ? bound : free))(response);
    };
  }

  it.each([
    ["JSON", THREE, true, {}, 2],
    ["prose", "It costs three.", true, {}, 4],
    ["prose, under a format that is not strict", "It costs three.", false, {}, 4],
    ["prose, where nothing is mended", "It costs three.", true, { mend_calls: false }, 4],
  ])(
    "give a call, and then the answer, if the model answers in %s",
    async (_, text, strict, upstream, count) => {
      const { callsign, engine } = await startWithEngine([grammarEngine(text)], { upstream });
      const body = { ...ASK, text: formatOf(strict) };
      const first = (await callsign.stream(body)).response;
      expect([textOf(first), runnable(first)]).toEqual(["Looking.", [["look", { q: "pears" }]]]);
      expect(first.output[0].phase).toBe("commentary");
      expect(engine.lastBody.messages[0].content).toContain(JSON.stringify(schema));

      const input = [output(callsOf(first)[0].call_id, "3")];
      const { response } = await callsign.stream({
        ...body,
        previous_response_id: first.id,
        input,
      });
      expect([textOf(response), engine.requests.length]).toEqual([THREE, count]);
    },
  );

  it("keep the tools for the first correction, in case the model had meant to call one", async () => {
    const answers = [textReply("I will look first."), callsReply(["look", PEARS])];
    const { callsign, engine } = await startWithEngine(answers);
    const { response } = await callsign.stream({ ...ASK, text: formatOf(true) });

    expect(runnable(response)).toEqual([["look", { q: "pears" }]]);
    expect(engine.lastBody.response_format).toBeUndefined();
  });

  it("show a client no answer before it has been validated", async () => {
    const { callsign } = await startWithEngine([textReply('{"price":"cheap"}'), textReply(THREE)]);
    const { response, text } = await callsign.stream({ ...ASK, text: formatOf(true) });
    expect([textOf(response), text.includes("cheap")]).toEqual([THREE, false]);
  });

  it("send the format itself to a provider that runs a tool of its own", async () => {
    const { callsign, engine } = await startResponses([replyOf(message(THREE))]);
    await callsign.create({ ...QUOTE, tools: [{ type: "web_search" }] });
    expect(engine.lastBody.text.format.schema).toEqual(schema);
  });

  it.each([
    ["to an engine that takes both", { format_with_tools: true }, {}],
    ["to OpenAI", { profile: "openai" }, {}],
    ["when no tool may be called", {}, { tool_choice: "none" }],
  ])("send the format itself %s", async (_, upstream, fields) => {
    const { callsign, engine } = await startWithEngine([textReply(THREE)], { upstream });
    await callsign.create({ ...ASK, text: formatOf(true), ...fields });
    expect(engine.lastBody.response_format.json_schema.schema).toEqual(schema);
  });
});
