import { describe, expect, it } from "vitest";
import { refuses, startGemini } from "../support/gemini-engine.ts";
import { calls, says } from "../support/gemini-frames.ts";
import { SKIP_SIGNATURE } from "../support/gemini-rules.ts";
import {
  assistant,
  call,
  callsOf,
  output,
  signaturesOf,
  textOf,
  tool,
  user,
  WEATHER,
} from "../support/items.ts";
import { createMessage } from "../support/messages.ts";

const turn = (role, ...parts) => ({
  role,
  parts: parts.map((text) => (typeof text === "string" ? { text } : text)),
});
const asked = (args = {}, fields = { thoughtSignature: SKIP_SIGNATURE }) => ({
  functionCall: { name: "get_weather", args },
  ...fields,
});
const result = (text = "sunny", fields = {}) => ({
  functionResponse: { name: "get_weather", response: { output: text }, ...fields },
});
const image = (image_url) => ({ type: "input_image", image_url });
const file = (fields) => ({ type: "input_file", ...fields });

const PNG = { inlineData: { mimeType: "image/png", data: "iVBORw0K" } };
const PNG_URL = "data:image/png;base64,iVBORw0K";
const PDF = { inlineData: { mimeType: "application/pdf", data: "JVBERi0x" } };

async function bodyFor(request, settings) {
  const { callsign, engine } = await startGemini([says()], settings);
  await callsign.create(request);
  expect(engine.refusals).toEqual([]);
  return engine.lastBody;
}

describe("a history", () => {
  it.each([
    [
      "has all calls of a step in one turn, and their results in the same order",
      [
        user("Hi"),
        assistant("Looking."),
        call("a", '{"city":"Oslo"}'),
        call("b", '{"city":"Rome"}'),
        output("b", "hot"),
        output("a", "cold"),
      ],
      [
        turn("user", "Hi"),
        turn("model", "Looking.", asked({ city: "Oslo" }), asked({ city: "Rome" }, {})),
        turn("user", result("cold"), result("hot")),
      ],
    ],
    [
      "keeps the user's text apart from the results before it",
      [
        user("Hi"),
        call("a"),
        output("a"),
        user("Hurry"),
        { role: "developer", content: "Be brief." },
      ],
      [
        turn("user", "Hi"),
        turn("model", asked()),
        turn("user", result()),
        turn("user", "Hurry", "Be brief."),
      ],
    ],
    [
      "gets an opening if it begins with a call",
      [call("a"), output("a")],
      [
        turn("user", "[The conversation begins here.]"),
        turn("model", asked()),
        turn("user", result()),
      ],
    ],
    [
      "gets a request to go on if it ends with the model",
      [user("Hi"), assistant("Hello")],
      [turn("user", "Hi"), turn("model", "Hello"), turn("user", "Continue.")],
    ],
    [
      "has no empty text, and joins the turns that this leaves side by side",
      [user("Hi"), assistant("Hello"), user(""), assistant(""), call("a"), output("a", "")],
      [turn("user", "Hi"), turn("model", "Hello", asked()), turn("user", result(""))],
    ],
    [
      "keeps a result that is JSON as text",
      [user("Hi"), call("a"), output("a", '{"$ref":"#/a"}')],
      [turn("user", "Hi"), turn("model", asked()), turn("user", result('{"$ref":"#/a"}'))],
    ],
    ...['{"city":', `{"a":${"[".repeat(100)}${"]".repeat(100)}}`].map((args) => [
      `wraps ${args.length} characters of arguments that cannot be sent as an object`,
      [user("Hi"), call("a", args), output("a")],
      [turn("user", "Hi"), turn("model", asked({ invalid_json: args })), turn("user", result())],
    ]),
  ])("%s", async (_title, input, contents) => {
    expect((await bodyFor({ input })).contents).toEqual(contents);
  });

  it("has its instructions and leading system messages as systemInstruction", async () => {
    const body = await bodyFor({
      instructions: "Be brief.",
      input: [{ role: "system", content: "Be kind." }],
    });
    expect(body.systemInstruction).toEqual({
      parts: [{ text: "Be brief." }, { text: "Be kind." }],
    });
    expect(body.contents).toEqual([turn("user", "Continue.")]);
  });

  it.each([
    [
      "has Google's id on a call and its result for the Gemini API",
      false,
      expect.stringMatching(/^g\d/),
    ],
    ["has no ids for Vertex", true, undefined],
  ])("%s", async (_title, isVertex, id) => {
    const { callsign, engine } = await startGemini([calls("get_weather"), says()], {
      engine: { isVertex },
    });
    const first = await callsign.create({ input: "Hi", tools: [WEATHER] });
    await callsign.create({
      input: [output(callsOf(first)[0].call_id)],
      previous_response_id: first.id,
    });

    const [, model, results] = engine.lastBody.contents.map(({ parts }) => parts[0]);
    expect([model.functionCall.id, results.functionResponse.id, engine.refusals]).toEqual([
      id,
      id,
      [],
    ]);
  });

  it("ends with a request to begin with the prefill, which the client does not get again", async () => {
    const { callsign, engine } = await startGemini([says("The answer is 4.")]);
    const { content } = await createMessage(callsign, {
      messages: [user("2+2?"), assistant("The answer")],
    });

    expect(content).toMatchObject([{ text: " is 4." }]);
    expect(engine.lastBody.contents).toMatchObject([
      { parts: [{ text: "2+2?" }, { text: expect.stringContaining("<start>The answer<") }] },
    ]);
  });
});

it.each([
  ["begins with a digit", ["3d_print"]],
  ["would take the name of another", ["-a", "_-a"]],
  ["has no room for a prefix", ["1".repeat(128)]],
])("renames a function that %s, in the offer, the reply and the history", async (_title, names) => {
  const { callsign, engine } = await startGemini([says()]);
  const tools = names.map((name) => tool(name));
  await callsign.create({ input: "Hi", tools });
  const [{ name }] = engine.lastBody.tools[0].functionDeclarations;

  engine.answer(calls(name), says());
  const first = await callsign.create({ input: "Hi", tools });
  await callsign.create({
    input: [output(callsOf(first)[0].call_id)],
    tools,
    previous_response_id: first.id,
  });

  expect(signaturesOf(first)).toEqual([`${names[0]}({})`]);
  expect([engine.lastBody.contents[1].parts[0].functionCall.name, engine.refusals]).toEqual([
    name,
    [],
  ]);
});

describe("media", () => {
  const linked = (mimeType, fileUri) => ({ fileData: { mimeType, fileUri } });

  it.each([
    ["an image's data", image(PNG_URL), PNG],
    [
      "an image's URL",
      image("https://example.com/a.PNG?v=1.2"),
      linked("image/png", "https://example.com/a.PNG?v=1.2"),
    ],
    [
      "an image's URL without a type",
      image("https://example.com/a"),
      linked("image/jpeg", "https://example.com/a"),
    ],
    ["a document's data", file({ file_data: "data:application/pdf;base64,JVBERi0x" }), PDF],
    ["a document in bare base64", file({ file_data: "JVBERi0x", filename: "a.pdf" }), PDF],
    [
      "a document's URL",
      file({ file_url: "https://example.com/a" }),
      linked("application/pdf", "https://example.com/a"),
    ],
    [
      "a text file",
      file({ file_data: "data:text/plain;base64,aGk=" }),
      { text: "A file:\n```\nhi\n```" },
    ],
  ])("%s is sent", async (_title, part, sent) => {
    expect((await bodyFor({ input: [user([part])] })).contents).toEqual([turn("user", sent)]);
  });

  it.each([
    ["a file_id", { type: "input_image", file_id: "file_1" }],
    ["a bucket's URL", file({ file_url: "gs://private/a.pdf" })],
    ["a bucket's URL as data", file({ file_data: "gs://private/a.pdf" })],
  ])("%s is refused in the last message, and left out of an earlier one", async (_title, part) => {
    const { callsign, engine } = await startGemini([says()]);
    const reply = await callsign.attempt({ input: [user([part])] });
    expect([reply.status, reply.error.param, engine.requests]).toEqual([400, "input", []]);

    await callsign.create({ input: [user([part]), assistant("So."), user("More")] });
    expect(engine.lastBody.contents[0]).toEqual(
      turn("user", "[An image or a file is not shown here.]"),
    );
  });

  it.each([
    [
      "inside it for Gemini 3",
      "gemini-3-flash",
      [turn("user", result("The result is attached.", { parts: [PNG] }))],
    ],
    [
      "after it for Gemini 2.5",
      "gemini-2.5-flash",
      [
        turn("user", result("The result is attached.")),
        turn("user", "From call 1, to get_weather:", PNG),
      ],
    ],
  ])("in a result goes %s", async (_title, model, turns) => {
    const { contents } = await bodyFor({
      model,
      input: [user("Hi"), call("a"), output("a", [image(PNG_URL)])],
    });
    expect(contents.slice(2)).toEqual(turns);
  });

  it.each([
    "Unsupported MIME type: image/svg+xml",
    "Cannot fetch content from the provided URL.",
    "The document has no pages.",
  ])("of an earlier message is dropped after %j", async (message) => {
    const { callsign, engine } = await startGemini([refuses(400, message), says()]);
    const response = await callsign.create({
      input: [user([image(PNG_URL)]), assistant("So."), user("More")],
    });

    expect([textOf(response), await callsign.repairs()]).toEqual(["Sunny.", { media_rejected: 1 }]);
    expect(JSON.stringify(engine.lastBody)).not.toContain("inlineData");
  });
});
