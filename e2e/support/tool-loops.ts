import { describe, expect, it } from "vitest";
import {
  callsOf,
  idsOf,
  output,
  signaturesOf,
  textOf,
  typesOf,
  user,
  WEATHER,
} from "../../test/support/items.ts";
import { allOf, OpenAI } from "../../test/support/sdk.ts";
import { serve } from "./built-command.ts";
import * as chatml from "./scripted-model/chatml-weather.ts";
import * as harmony from "./scripted-model/harmony-weather.ts";

export const CHATML_SCRIPT = {
  REASONING: chatml.REASONING,
  ANSWER: chatml.ANSWER,
  PARIS: 'get_weather({"city": "Paris"})',
  TOKYO: 'get_weather({"city": "Tokyo"})',
  cutInsideCall: 13,
};

export const HARMONY_SCRIPT = {
  REASONING: harmony.REASONING,
  ANSWER: harmony.ANSWER,
  PARIS: 'get_weather({"city":"Paris"})',
  TOKYO: 'get_weather({"city":"Tokyo"})',
  cutInsideCall: 26,
};

/**
 * The loops that every way to an engine must run, with the openai package and the built command.
 * `setUp` gives the command's `flags` and the `model` to ask for. `script` is what that model says.
 */
export function describeToolLoops(title, script, setUp, readings = ["JSON", "a stream"]) {
  const { REASONING, ANSWER, PARIS, TOKYO } = script;

  describe.each(readings)(`${title}, read as %s`, (reading) => {
    async function connect() {
      const { flags, model } = await setUp();
      const router = await serve(...flags);
      const client = new OpenAI({ baseURL: router.baseURL, apiKey: "unused", maxRetries: 0 });

      function ask(fields) {
        const body = { model, tools: [WEATHER], ...fields };
        return reading === "JSON"
          ? client.responses.create(body)
          : client.responses.stream(body).finalResponse();
      }
      return { router, client, ask };
    }

    it("answers a call by previous_response_id, then a follow-up question", async () => {
      const { client, ask } = await connect();

      const asked = await ask({ input: "Weather in Paris?" });
      const [call] = callsOf(asked);
      expect(textOf(asked, "reasoning")).toBe(REASONING);
      expect(signaturesOf(asked)).toEqual([PARIS]);
      expect(`${call.id} ${call.call_id}`).toMatch(/^fc_\w+ call_\w+$/);

      const answered = await ask({ previous_response_id: asked.id, input: [output(call.call_id)] });
      expect(textOf(answered)).toBe(ANSWER);

      // This model answers in words, with tools on offer, only if it still sees the tool's result.
      const followed = await ask({ previous_response_id: answered.id, input: "And tomorrow?" });
      expect(textOf(followed)).toBe(ANSWER);
      expect(followed.usage.input_tokens).toBeGreaterThan(answered.usage.input_tokens);
      expect(idsOf((await client.responses.retrieve(asked.id)).output)).toEqual(
        idsOf(asked.output),
      );
    });

    it("runs the loop and a second question inside a conversation with metadata", async () => {
      const { client, ask } = await connect();
      const created = await client.conversations.create({ metadata: { topic: "weather" } });
      const conversation = created.id;

      const asked = await ask({ conversation, input: "Weather in Paris?" });
      expect(signaturesOf(asked)).toEqual([PARIS]);
      const answered = await ask({ conversation, input: [output(callsOf(asked)[0].call_id)] });
      expect(textOf(answered)).toBe(ANSWER);
      expect(textOf(await ask({ conversation, input: "And tomorrow?" }))).toBe(ANSWER);

      expect(await client.conversations.retrieve(conversation)).toEqual({
        id: conversation,
        object: "conversation",
        created_at: created.created_at,
        metadata: { topic: "weather" },
      });
    });

    it("takes the outputs of parallel calls in reverse order, then a new message", async () => {
      const { ask } = await connect();

      const asked = await ask({ input: "Weather in Paris & Tokyo?" });
      expect(signaturesOf(asked)).toEqual([PARIS, TOKYO]);

      const outputs = callsOf(asked).map(({ call_id }) => output(call_id));
      const answered = await ask({ previous_response_id: asked.id, input: outputs.toReversed() });
      expect(textOf(answered)).toBe(ANSWER);

      const followed = await ask({ previous_response_id: answered.id, input: [user("Thanks!")] });
      expect(textOf(followed)).toBe(ANSWER);
    });

    it("accepts an output after a restart, and lists every item with its original id", async () => {
      const { router, client, ask } = await connect();
      const conversation = (await client.conversations.create()).id;
      const asked = await ask({ conversation, input: "Weather in Paris?" });
      const question = (await client.responses.inputItems.list(asked.id)).data;

      await router.restart();

      const result = { ...output(callsOf(asked)[0].call_id), id: "fco_from_the_client" };
      const answered = await ask({ conversation, input: [result] });
      expect(textOf(answered)).toBe(ANSWER);

      const pages = client.conversations.items.list(conversation, { order: "asc", limit: 2 });
      const listed = await allOf(pages);
      expect(idsOf(listed)).toEqual(
        idsOf([...question, ...asked.output, result, ...answered.output]),
      );
      expect(typesOf(listed).slice(0, 4)).toEqual([
        "message",
        "reasoning",
        "function_call",
        "function_call_output",
      ]);
    });

    it("releases one call when parallel calls are off, though the engine makes two", async () => {
      const { ask } = await connect();
      const asked = await ask({ input: "Paris & Tokyo?", parallel_tool_calls: false });
      expect(signaturesOf(asked)).toEqual([PARIS]);
    });

    it("reports a call that the token limit cut as incomplete", async () => {
      const { ask } = await connect();
      const cut = await ask({
        input: "Weather in Paris?",
        max_output_tokens: script.cutInsideCall,
      });

      expect(cut.incomplete_details).toEqual({ reason: "max_output_tokens" });
      expect(callsOf(cut).map(({ status }) => status)).toEqual(["incomplete"]);
      expect((await ask({ previous_response_id: cut.id, input: "Go on" })).status).toBe(
        "completed",
      );
    });

    it("reports a context that is too long as such", async () => {
      const { ask } = await connect();
      await expect(ask({ input: "x ".repeat(5000) })).rejects.toMatchObject({
        status: 400,
        code: "context_length_exceeded",
      });
    });
  });
}
