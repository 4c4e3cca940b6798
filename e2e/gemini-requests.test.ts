import { describe, expect, it } from "vitest";
import { startGemini } from "../test/support/gemini-engine.ts";
import { calls, callsAll, finish, say, says } from "../test/support/gemini-frames.ts";
import { callsOf, idsOf, output, textOf, user, WEATHER } from "../test/support/items.ts";
import { describeWith } from "./support/programs.ts";

// Callsign and Google's SDK are given the same task, and must send the same requests to one mock.

const KEY = "test-key-0123456789";
const model = "gemini-3-flash";
const SCHEMA = { type: "object", properties: { a: { type: "number" } }, required: ["a"] };
const functions = {
  functionDeclarations: [{ name: WEATHER.name, parametersJsonSchema: WEATHER.parameters }],
};

async function start(answers, options = {}) {
  const { GoogleGenAI } = await import("@google/genai");
  const { isVertex = false } = options;
  const { callsign, engine } = await startGemini(answers, {
    engine: options,
    upstream: { api_key: KEY },
  });
  const { origin } = new URL(engine.url);
  // With a key, the SDK adds no project to Vertex's paths, so that is given as part of the version.
  const apiVersion = isVertex ? "v1/projects/demo/locations/global" : "v1beta";
  const sdk = new GoogleGenAI({
    apiKey: KEY,
    vertexai: isVertex,
    httpOptions: { baseUrl: origin, apiVersion },
  });

  /** Takes the requests that the mock has had since it was last asked. */
  const sent = () =>
    engine.requests
      .splice(0)
      .map(({ url, headers, body }) => ({ url, key: headers["x-goog-api-key"], ...body }));
  return { callsign, engine, sdk, sent };
}

async function drain(stream) {
  let text = "";
  for await (const { candidates } of await stream)
    text += candidates[0].content.parts[0].text ?? "";
  return text;
}

describeWith(["clients"], "beside Google's SDK", () => {
  describe.each([
    ["the Gemini API", false],
    ["Vertex", true],
  ])("on %s, Callsign sends what Google's SDK sends", (_service, isVertex) => {
    it.each([
      ["text", {}, {}],
      [
        "options",
        {
          max_output_tokens: 99,
          temperature: 0.5,
          top_p: 0.9,
          top_k: 4,
          seed: 7,
          stop: ["END"],
          top_logprobs: 2,
          service_tier: "flex",
        },
        {
          maxOutputTokens: 99,
          temperature: 0.5,
          topP: 0.9,
          topK: 4,
          seed: 7,
          stopSequences: ["END"],
          responseLogprobs: true,
          logprobs: 2,
          serviceTier: "flex",
        },
      ],
      [
        "instructions",
        { instructions: "Be brief." },
        { systemInstruction: { parts: [{ text: "Be brief." }] } },
      ],
      [
        "an effort",
        { reasoning: { effort: "low" } },
        { thinkingConfig: { thinkingLevel: "LOW", includeThoughts: true } },
      ],
      [
        "a format",
        { text: { format: { type: "json_schema", name: "a", schema: SCHEMA } } },
        { responseMimeType: "application/json", responseJsonSchema: SCHEMA },
      ],
      [
        "a forced call",
        { tools: [WEATHER], tool_choice: "required" },
        { tools: [functions], toolConfig: { functionCallingConfig: { mode: "ANY" } } },
      ],
      ["a search", { tools: [{ type: "web_search" }] }, { tools: [{ googleSearch: {} }] }],
      [
        "media",
        {
          input: [
            user([
              { type: "input_image", image_url: "data:image/png;base64,iVBORw0K" },
              { type: "input_file", file_url: "https://example.com/a.pdf" },
            ]),
          ],
        },
        {},
        [
          { inlineData: { mimeType: "image/png", data: "iVBORw0K" } },
          { fileData: { mimeType: "application/pdf", fileUri: "https://example.com/a.pdf" } },
        ],
      ],
    ])("for %s", async (_title, request, config, contents = "Hi") => {
      const answer = request.tool_choice ? calls("get_weather") : says('{"a":1}');
      const { callsign, sdk, sent } = await start([answer], { isVertex });

      await drain(sdk.models.generateContentStream({ model, contents, config }));
      const expected = sent();
      await callsign.create({ model, input: "Hi", ...request });
      expect([expected.length, sent()]).toEqual([1, expected]);
    });

    it("for a reply that pauses", async () => {
      const answers = [
        [say("It is"), finish("CONTINUATION", { continuationToken: "b25l" })],
        says(" warm."),
      ];
      const { callsign, engine, sdk, sent } = await start(answers, { isVertex });

      const text = await drain(
        sdk.models.generateContentStream({ model, contents: "Hi", config: {} }),
      );
      const expected = sent();
      engine.answer(...answers);
      expect(textOf(await callsign.create({ model, input: "Hi" }))).toBe(text);
      expect([expected.length, sent()]).toEqual([2, expected]);
    });
  });

  it("replays parallel calls as Google's SDK does", async () => {
    const frames = callsAll(["get_weather", { city: "Oslo" }], ["get_weather", { city: "Rome" }]);
    const { callsign, engine, sdk, sent } = await start([frames, says()]);
    const first = await callsign.create({ model, input: "Hi", tools: [WEATHER] });
    const input = callsOf(first).map(({ call_id }) => output(call_id));
    await callsign.create({ model, input, tools: [WEATHER], previous_response_id: first.id });
    const ours = sent().at(-1);

    // The SDK keeps each frame of a stream as a turn of its own, so it is given a whole reply.
    const parts = frames.slice(0, -1).flatMap(({ candidates }) => candidates[0].content.parts);
    engine.answer([finish("STOP", { parts })], says());
    const chat = sdk.chats.create({ model, config: { tools: [functions] } });
    const { functionCalls } = await chat.sendMessage({ message: "Hi" });
    const message = functionCalls.map(({ id, name }) => ({
      functionResponse: { id, name, response: { output: "sunny" } },
    }));
    await chat.sendMessage({ message });
    expect(sent().at(-1)).toEqual({ ...ours, url: expect.any(String) });
  });

  it("counts tokens on Vertex as Google's SDK does", async () => {
    const { callsign, sdk, sent } = await start([], { isVertex: true });
    const { totalTokens } = await sdk.models.countTokens({
      model,
      contents: "Hi",
      config: { tools: [functions] },
    });
    const expected = sent();
    const counted = await callsign.post("/v1/responses/input_tokens", {
      model,
      input: "Hi",
      tools: [WEATHER],
    });

    expect([counted.input_tokens, sent()]).toEqual([totalTokens, expected]);
  });

  it("lists the models that Google's SDK finds on all pages", async () => {
    const { callsign, sdk } = await start([], {
      models: ["a", "b", "c"].map((name) => ({ name })),
    });
    const names = [];
    for await (const { name } of await sdk.models.list()) names.push(name);

    expect(names).toHaveLength(3);
    expect(idsOf((await callsign.get("/v1/models")).data).map((id) => `models/${id}`)).toEqual(
      names,
    );
  });
});
