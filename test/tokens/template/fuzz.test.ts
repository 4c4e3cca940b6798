import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { tool } from "../../support/items.ts";
import {
  completedCalls,
  outline,
  startSmallModel,
  withSpeltValues,
} from "../../support/tokens/small-model.ts";
import { SPELLINGS } from "../../support/tokens/small-model-templates.ts";

const RUNS = { seed: 4, numRuns: 40 };
const tools = [tool("f", { s: { type: "string" }, v: { type: "array" } }), tool("g")];

const NOISE = [...'{}[]<>"\\,;: \n', "f", "word", "é🌞", "<think>", "</think>", "<|pause|>"];
const JSON_PARTS = ['{"name": "f", "arguments": ', '{"s": "x"}', '"name": "g"', '{"name": "g"}'];
const FRAGMENTS = {
  hermes: ["<tool_call>", "</tool_call>", ...JSON_PARTS],
  llama3_json: ["<|python_tag|>", ...JSON_PARTS],
  mistral_args: ["[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", ...JSON_PARTS],
  qwen3_coder: [
    ...["<tool_call>", "</tool_call>", "<function=f>", "<function=", "</function>"],
    ...["<parameter=s>", "<parameter=v>", "<parameter=", "</parameter>"],
  ],
};

const joined = (part) => fc.array(part, { maxLength: 12 }).map((parts) => parts.join(""));

describe.each([true, false])("random replies (tags as markers: %s)", (hasTags) => {
  it.each(Object.keys(FRAGMENTS))("in %s read alike however they are chunked", async (format) => {
    const { hear } = await startSmallModel([], { format, hasTags });
    const whole = SPELLINGS[format].write([["f", { s: "x", v: [1] }]]);
    const part = fc.oneof(
      fc.constantFrom(...NOISE),
      fc.constantFrom(...FRAGMENTS[format]),
      fc.nat(whole.length * 2).map((length) => whole.slice(0, length)),
    );

    async function check(text, finish, perChunk) {
      const says = finish === "stop" ? `${text}<|im_end|>` : `${text} `;
      const one = await hear({ says, finish }, { tools });
      const other = await hear({ says, finish, perChunk }, { tools });

      expect([undefined, "invalid_tool_call", "empty_reply"]).toContain(one.error?.code);
      expect(other.status).toBe(one.status);
      expect(outline(other)).toEqual(outline(one));
      for (const call of completedCalls(one))
        expect(JSON.parse(call.arguments)).toBeTypeOf("object");
    }
    const finish = fc.constantFrom("stop", "length");
    const perChunk = fc.constantFrom(2, 7, 1000);
    await fc.assert(fc.asyncProperty(joined(part), finish, perChunk, check), RUNS);
  });

  it.each(Object.keys(SPELLINGS))("that are well formed in %s come back whole", async (format) => {
    const { hear, tokenizer } = await startSmallModel([], { format, hasTags });
    const tags = ["<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>"];
    const text = joined(
      fc.oneof(fc.constantFrom(...NOISE, ...tags), fc.string({ unit: "binary" })),
    );
    const args = fc.record({ s: text, v: fc.array(fc.jsonValue()) }, { requiredKeys: [] });
    const calls = fc.array(fc.tuple(fc.constant("f"), args), { minLength: 1, maxLength: 3 });

    async function check(written, perChunk) {
      const reply = `<think>Hm.</think>\n${SPELLINGS[format].write(written)}`;
      const says = withSpeltValues(tokenizer, reply);
      const read = completedCalls(await hear({ says, perChunk }, { tools }));
      const pairs = read.map(({ name, arguments: json }) => [name, JSON.parse(json)]);
      expect(JSON.stringify(pairs)).toBe(JSON.stringify(written));
    }
    const property = fc.asyncProperty(calls, fc.integer({ min: 3, max: 50 }), check);
    await fc.assert(property, { ...RUNS, numRuns: 15 });
  });
});
