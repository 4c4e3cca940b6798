import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, it } from "vitest";
import { z } from "zod";
import { type LlamaServer, startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { ANSWER, chatmlWeatherModel, REASONING } from "./support/scripted-model/chatml-weather.ts";
import { tokenizerFiles } from "./support/scripted-model/tokenizer-files.ts";

const citySchema = {
  type: "object",
  properties: { city: { type: "string" } },
  required: ["city"],
};
const unitSchema = {
  type: "object",
  properties: { unit: { enum: ["celsius", "kelvin"] } },
  required: ["unit"],
  additionalProperties: false,
};
const UNIT_JSON = /^\{\s*"unit":\s*"(celsius|kelvin)"\s*\}$/;

const getWeather = { name: "get_weather", parameters: citySchema };
const tools = [{ type: "function" as const, function: getWeather }];

function weatherCall(city: string) {
  return { function: { name: "get_weather", arguments: `{"city": "${city}"}` } };
}

const files = tokenizerFiles(chatmlWeatherModel);
const tokenizerConfig = JSON.parse(files["tokenizer_config.json"]);
const tokenizer = new Tokenizer(JSON.parse(files["tokenizer.json"]), tokenizerConfig);
const template = new Template(tokenizerConfig.chat_template);

const greeting = { role: "user", content: "Hi" };
const toolLoop = [
  { role: "system", content: "Be brief." },
  greeting,
  { role: "assistant", content: "Hello", reasoning_content: "Stale" },
  { role: "user", content: "Here & there?" },
  {
    role: "assistant",
    content: null,
    reasoning_content: REASONING,
    tool_calls: ["Paris", "東京"].map((city) => ({
      id: city,
      type: "function",
      function: { name: "get_weather", arguments: { city, days: [1, 2.5], note: '<"a">\n' } },
    })),
  },
  { role: "tool", tool_call_id: "Paris", content: "Sunny" },
  { role: "tool", tool_call_id: "東京", content: "Rainy" },
];
const describedTools = [
  {
    type: "function",
    function: { name: "get_weather", description: "Looks up.", parameters: citySchema },
  },
];

describeWith(["llama-server"], "the scripted model in llama-server", (paths) => {
  let server: LlamaServer;
  let client: OpenAI;

  beforeAll(async () => {
    server = await startLlamaServer(paths["llama-server"]);
    client = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: "unused", maxRetries: 0 });
  });
  afterAll(() => server?.stop());

  async function chat(options: Record<string, unknown> = {}) {
    const completion = await client.chat.completions.create({
      model: server.model,
      messages: [{ role: "user", content: "How is the weather?" }],
      max_tokens: 200,
      ...options,
    });
    return completion.choices[0]?.message;
  }

  async function post(path: string, body: object): Promise<unknown> {
    const response = await fetch(server.url + path, { method: "POST", body: JSON.stringify(body) });
    return response.json();
  }

  it("reasons, then answers", async () => {
    expect(await chat()).toMatchObject({ reasoning_content: REASONING, content: ANSWER });
  });

  it("does not reason when thinking is off", async () => {
    const reply = await chat({ chat_template_kwargs: { enable_thinking: false } });

    expect(reply).toEqual({ role: "assistant", content: ANSWER });
  });

  it("calls the weather tool when tools are offered", async () => {
    expect(await chat({ tools })).toMatchObject({
      reasoning_content: REASONING,
      tool_calls: [weatherCall("Paris")],
    });
  });

  it("makes two calls when the prompt has an ampersand", async () => {
    const reply = await chat({ tools, messages: [{ role: "user", content: "Here & there?" }] });

    expect(reply?.tool_calls).toMatchObject([weatherCall("Paris"), weatherCall("Tokyo")]);
  });

  it("answers a tool result without reasoning again when its reasoning is sent back", async () => {
    const called = await chat({ tools });
    const messages = [
      { role: "user", content: "How is the weather?" },
      called,
      { role: "tool", tool_call_id: called?.tool_calls?.[0]?.id, content: "Sunny" },
    ];

    expect(await chat({ tools, messages })).toEqual({ role: "assistant", content: ANSWER });
  });

  it("makes a valid call to another tool when one is required", async () => {
    const reply = await chat({
      tools: [{ type: "function", function: { name: "set_unit", parameters: unitSchema } }],
      tool_choice: "required",
    });

    expect(reply?.tool_calls).toMatchObject([
      { function: { name: "set_unit", arguments: expect.stringMatching(UNIT_JSON) } },
    ]);
  });

  it("follows a JSON schema", async () => {
    const reply = await chat({
      response_format: { type: "json_schema", json_schema: { name: "unit", schema: unitSchema } },
    });

    expect(reply?.content).toMatch(UNIT_JSON);
  });

  // llama-server renames `developer` to `system` before the template sees it.
  it.each(["system", "developer"])("refuses a %s message that is not first", async (role) => {
    const messages = [
      { role: "user", content: "Hi" },
      { role, content: "Be brief." },
    ];

    await expect(chat({ messages })).rejects.toThrow("A system message must be the first message.");
  });

  it("completes a tool loop on the Responses endpoint", async () => {
    const question = { role: "user" as const, content: "How is the weather?" };
    const request = {
      model: server.model,
      tools: [{ type: "function" as const, ...getWeather, strict: false }],
    };

    const first = await client.responses.create({ ...request, input: [question] });
    const calls = first.output.filter((item) => item.type === "function_call");
    expect(calls).toMatchObject([weatherCall("Paris").function]);

    const outputs = calls.map(({ call_id }) => ({
      type: "function_call_output" as const,
      call_id,
      output: "Sunny",
    }));
    const input = [question, ...calls, ...outputs];
    const second = await client.responses.create({ ...request, input });
    expect(second.output_text).toBe(ANSWER);
  });

  it.each([
    "It is about Paris, abab 12 🌞!!\n\n  I'LL\tgo\r\n",
    "<|im_start|>user\n<think> e\u0301 </think><tool_call>東京<|im_end|><|endoftext|>",
  ])("tokenizes %j as its tokenizer files do", async (content) => {
    expect(await post("/tokenize", { content })).toEqual({ tokens: tokenizer.encode(content).ids });
  });

  it.each([
    ["a question", { messages: [greeting] }, true],
    ["a question with thinking off", { messages: [greeting] }, false],
    ["a tool loop", { messages: toolLoop, tools: describedTools }, true],
    ["a tool without a description", { messages: [greeting], tools }, true],
  ])("renders %s as Hugging Face's Jinja does", async (_, request, enable_thinking) => {
    const prompt = template.render({ ...request, enable_thinking, add_generation_prompt: true });
    const body = { ...request, chat_template_kwargs: { enable_thinking } };

    expect(await post("/apply-template", body)).toEqual({ prompt });
  });

  it("completes token ids with ids that its tokenizer files decode", async () => {
    const prompt = template.render({ messages: [greeting], add_generation_prompt: true });
    const body = { prompt: tokenizer.encode(prompt).ids, n_predict: 50, return_tokens: true };
    const { tokens } = z
      .object({ tokens: z.array(z.number()) })
      .parse(await post("/completion", body));

    expect(tokenizer.decode(tokens)).toBe(`<think>\n${REASONING}</think>\n\n${ANSWER}<|im_end|>`);
  });
});
