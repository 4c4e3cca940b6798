import { describe, expect, it } from "vitest";
import { callsOf, tool, WEATHER } from "../../support/items.ts";
import { pauseAfter } from "../../support/tokens/scripts.ts";
import {
  completedCalls,
  outline,
  plainIds,
  startSmallModel,
  withSpeltValues,
} from "../../support/tokens/small-model.ts";
import { SPELLINGS } from "../../support/tokens/small-model-templates.ts";

const tools = [WEATHER, tool("now")];
const OSLO = ["get_weather", { city: "Oslo" }];
const ROME = ["get_weather", { city: "Röm 🌞" }];

const MODELS = Object.keys(SPELLINGS).flatMap((format) => [
  { format, hasTags: true, tags: "markers" },
  { format, hasTags: false, tags: "plain text" },
]);

const pairsOf = (calls) => calls.map(({ name, arguments: args }) => [name, JSON.parse(args)]);

describe.each(MODELS)("calls in $format, with tags as $tags", ({ format, hasTags }) => {
  const { write } = SPELLINGS[format];
  const start = (scripts, upstream) => startSmallModel(scripts, { format, hasTags, upstream });
  // Only a tag sets a call of Llama's off from the text before it.
  const announced = (calls) => (format === "llama3_json" ? "<|python_tag|>" : "") + write(calls);
  const everyTag = "<tool_call></tool_call>[TOOL_CALLS][ARGS]<|python_tag|></think></function>";

  it.each([
    ["one call", [OSLO]],
    ["parallel calls", [OSLO, ["now", {}], ROME]],
    ["tags inside a string", [["get_weather", { city: `a${everyTag}b` }], OSLO]],
    ["brackets and escapes inside a string", [["get_weather", { city: '}]"\\\n\t{[' }]]],
  ])("reads %s", async (_, calls) => {
    const { hear, tokenizer } = await start();
    const response = await hear(withSpeltValues(tokenizer, `${write(calls)}<|im_end|>`), { tools });

    expect(response.status).toBe("completed");
    expect(response.output).toHaveLength(calls.length);
    expect(pairsOf(completedCalls(response))).toEqual(calls);
  });

  it("keeps reasoning and the text around calls, less the blanks between", async () => {
    const { hear } = await start();
    const says = `<think>Hm.</think>\n\nLet me look.\n\n${announced([["now", {}]])}\n\nDone.`;
    expect(outline(await hear(says, { tools }))).toEqual([
      "think: Hm.",
      "say: Let me look.",
      "now({})",
      "say: Done.",
    ]);
  });

  it("makes no call that is only drafted in the reasoning", async () => {
    const { hear } = await start();
    const response = await hear(`<think>${announced([OSLO])}</think>No.`, { tools });
    expect(outline(response)).toEqual([`think: ${announced([OSLO])}`, "say: No."]);
  });

  it("recovers a call that ends the reply inside of reasoning that is still open", async () => {
    const { hear } = await start();
    const says = `<think>I should call.\n${announced([OSLO])}`;
    const response = await hear(`${says}<|im_end|>`, { tools });

    expect(pairsOf(completedCalls(response))).toEqual([OSLO]);
    expect(outline(response)[0]).toBe("think: I should call.\n");
    expect((await hear({ says, finish: "length" }, { tools })).status).toBe("incomplete");
  });

  it("takes a call as text where no tool was offered", async () => {
    const { hear } = await start();
    expect(outline(await hear(write([OSLO])))).toEqual([`say: ${write([OSLO])}`]);
  });

  it("is incomplete when cut at any token, and completes only whole calls", async () => {
    const { hear, tokenizer } = await start();
    const calls = [ROME, ["now", {}]];
    const ids = tokenizer.encode(`<think>a</think>b${announced(calls)}`);

    for (let length = 1; length < ids.length; length++) {
      const script = { says: ids.slice(0, length), finish: "length", perChunk: 40 };
      const response = await hear(script, { tools });
      const completed = pairsOf(completedCalls(response));

      expect(response.status, `after ${length} tokens`).toBe("incomplete");
      expect(completed).toEqual(calls.slice(0, completed.length));
      for (const line of outline(response)) expect(line).toMatch(/^(think: a$|say: b$|get_|now)/);
    }
  });

  it("streams arguments before the model has finished them, under stream_arguments", async () => {
    const { callsign, engine, tokenizer } = await start(undefined, { stream_arguments: true });
    const says = write([OSLO]);
    const pause = pauseAfter(tokenizer.encode(says.slice(0, says.indexOf("Oslo") + 2)).length);
    engine.answer({ says, pause, perChunk: pause.after });
    const stream = await callsign.open({ input: "Hi", tools });

    const streamed = () => stream.events.map(({ delta }) => delta ?? "").join("");
    await stream.until("response.function_call_arguments.delta");
    expect(streamed()).toMatch(/^\{/);
    pause.release();
    expect(callsOf(await stream.end())[0].arguments).toBe(streamed());
    expect(stream.events.some(({ delta }) => delta?.endsWith("Os"))).toBe(true);
  });
});

describe("a tag that the tokenizer has a marker for", () => {
  it.each(["hermes", "mistral_args"])("is text when a %s model spells it out", async (format) => {
    const { hear } = await startSmallModel([], { format, upstream: { mend_calls: false } });
    const text = `<think>Write ${SPELLINGS[format].write([OSLO])}`;
    expect(outline(await hear(plainIds(text), { tools }))).toEqual([`say: ${text}`]);
  });

  it("is text in the reasoning under llama.cpp's grammar, which goes by ids", async () => {
    const { hear, tokenizer } = await startSmallModel([], { protocol: "llamacpp-completion" });
    const quoted = `It says </think>${SPELLINGS.hermes.write([OSLO])}`;
    const says = [
      tokenizer.idOf("<think>"),
      ...plainIds(quoted),
      ...tokenizer.encode(`</think>\n\n${SPELLINGS.hermes.write([["now", {}]])}`),
    ];
    const response = await hear(says, { tools, tool_choice: "required" });
    expect(outline(response)).toEqual([`think: ${quoted}`, "now({})"]);
  });

  it.each(["sglang-grpc", "sglang-generate", "vllm-completions"])(
    "may be spelt under the grammar of %s, which goes by text",
    async (protocol) => {
      const { hear } = await startSmallModel([], { protocol });
      const says = plainIds(`<think>Hm.</think>\n\n${SPELLINGS.hermes.write([["now", {}]])}`);
      const response = await hear(says, { tools, tool_choice: "required" });
      expect(outline(response)).toEqual(["think: Hm.", "now({})"]);
    },
  );
});

describe("an answer in JSON from a model that writes calls as bare JSON", () => {
  it("streams", async () => {
    const pause = pauseAfter(14);
    const says = '{"answer": "a long one"}';
    const { callsign } = await startSmallModel([{ says, pause }], { format: "llama3_json" });
    const stream = await callsign.open({ input: "Hi", tools });

    await stream.until("response.output_text.delta");
    pause.release();
    expect(outline(await stream.end())).toEqual([`say: ${says}`]);
  });
});
