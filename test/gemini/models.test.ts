import { expect, it } from "vitest";
import { createChat } from "../support/chat-completions.ts";
import { says, startGemini } from "../support/gemini-engine.ts";
import { idsOf, WEATHER } from "../support/items.ts";

const generates = (name, inputTokenLimit) => ({
  name,
  inputTokenLimit,
  supportedGenerationMethods: ["generateContent"],
});

it("lists the models of every page that generate content, with their windows", async () => {
  const embeds = { name: "embedding", supportedGenerationMethods: ["embedContent"] };
  const models = [
    generates("a", 1000),
    embeds,
    generates("b", 2000),
    generates("c", 3000),
    generates("d"),
  ];
  const { callsign } = await startGemini([], { engine: { models } });
  const { data } = await callsign.get("/v1/models");

  expect(data.map(({ id, max_model_len }) => [id, max_model_len])).toEqual([
    ["a", 1000],
    ["b", 2000],
    ["c", 3000],
    ["d", undefined],
  ]);
});

it.each([
  [undefined, []],
  [["gemini-3-pro"], ["gemini-3-pro"]],
])("lists only the configured models %j on Vertex, and serves them", async (models, listed) => {
  const { callsign, engine } = await startGemini([says()], {
    engine: { isVertex: true },
    upstream: { models },
  });
  await callsign.create({ model: "gemini-3-pro", input: "Hi" });

  expect(idsOf((await callsign.get("/v1/models")).data)).toEqual(listed);
  expect(engine.requests[0].url).toMatch(/global\/publishers\/google\/models\/gemini-3-pro:stream/);
});

it.each([
  ["models/gemini-3-pro", "gemini-3-pro"],
  ["../files?x=1#y", "../files?x=1#y"],
  ["a:countTokens", "a:countTokens"],
])("keeps the model's name %j within its part of the path", async (model, received) => {
  const { callsign, engine } = await startGemini([says()]);
  await callsign.create({ model, input: "Hi" });
  expect(engine.requests).toMatchObject([{ model: received, method: "streamGenerateContent" }]);
});

it.each([
  ["the Gemini API", false],
  ["Vertex", true],
])("has %s count the instructions and tools with the input", async (_title, isVertex) => {
  const { callsign, engine } = await startGemini([], { engine: { isVertex } });
  const request = {
    model: "gemini-3-pro",
    input: "Hi",
    instructions: "Be brief.",
    tools: [WEATHER],
  };
  const { input_tokens } = await callsign.post("/v1/responses/input_tokens", request);

  const { model, ...prompt } = isVertex ? engine.lastBody : engine.lastBody.generateContentRequest;
  expect([model, Object.keys(prompt)]).toEqual([
    isVertex ? undefined : "models/gemini-3-pro",
    ["contents", "systemInstruction", "tools"],
  ]);
  expect(input_tokens).toBe(JSON.stringify(prompt).length);
});

it("runs a Chat request without tools, and does not relay it", async () => {
  const { callsign } = await startGemini([says()]);
  expect((await createChat(callsign, { tools: undefined })).message.content).toBe("Sunny.");
});
