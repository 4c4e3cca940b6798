import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { createChat, resultOf } from "../support/chat-completions.ts";
import { callReply, think as chatThought, textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { refuses, startGemini, startGeminiEngine } from "../support/gemini-engine.ts";
import {
  callPart,
  calls,
  finish,
  frame,
  say,
  says,
  saysSigned,
  think,
} from "../support/gemini-frames.ts";
import { SKIP_SIGNATURE } from "../support/gemini-rules.ts";
import { HISTORIES } from "../support/histories.ts";
import { assistant, call, callsOf, output, textOf, user, WEATHER } from "../support/items.ts";
import { shopTool, startShop } from "../support/mcp-server.ts";
import { createMessage, toolResult, WEATHER_TOOL } from "../support/messages.ts";

const tools = [WEATHER];
const OSLO = callPart("get_weather", { city: "Oslo" }, { id: "one", thoughtSignature: "T3Nsbw==" });
const ROME = callPart("get_weather", { city: "Rome" }, { id: "two" });
const signed = (text, thoughtSignature = "c2lnbmVk") => ({ text, thoughtSignature });

const modelTurns = ({ lastBody }) =>
  lastBody.contents.filter(({ role }) => role === "model").map(({ parts }) => parts);
const resultsOf = (response) => callsOf(response).map(({ call_id }) => output(call_id));
const callSignatures = (engine) =>
  modelTurns(engine).map((parts) => parts.find((part) => part.functionCall)?.thoughtSignature);

/** Each client gives a function that takes a turn, and answers its calls or else says "More". */
const CLIENTS = [
  ...HISTORIES.map(({ history, begin }) => ({
    client: history,
    async begin(callsign) {
      const turn = await begin(callsign);
      let input = [user("Weather?")];
      return async () => {
        const results = resultsOf(await turn({ input, tools }));
        input = results.length > 0 ? results.toReversed() : [user("More")];
      };
    },
  })),
  ...[true, false].flatMap((stream) => [
    {
      client: `Messages with stream ${stream}`,
      begin(callsign) {
        const messages = [user("Weather?")];
        return async () => {
          const { content } = await createMessage(callsign, {
            messages,
            tools: [WEATHER_TOOL],
            stream,
          });
          const results = content.flatMap(({ type, id }) =>
            type === "tool_use" ? toolResult(id) : [],
          );
          messages.push(assistant(content), user(results.length > 0 ? results : "More"));
        };
      },
    },
    {
      client: `Chat with stream ${stream}`,
      begin(callsign) {
        const messages = [user("Weather?")];
        return async () => {
          const { message } = await createChat(callsign, { messages, stream });
          const results = message.tool_calls?.map(({ id }) => resultOf(id)) ?? [user("More")];
          messages.push(message, ...results);
        };
      },
    },
  ]),
];

describe.each(CLIENTS)("through $client", ({ begin }) => {
  it.each([
    [
      "the first of two calls",
      [think("Hm."), say("Looking."), frame(OSLO), frame(ROME), finish()],
      [{ text: "Looking." }, OSLO, ROME],
    ],
    ["an empty last part", saysSigned("Warm.", "c2lnbmVk"), [{ text: "Warm." }, signed("")]],
    [
      "an empty last part after thoughts",
      [think("Hm."), ...saysSigned("Warm.", "c2lnbmVk")],
      [{ text: "Warm." }, signed("")],
    ],
    [
      "the first piece of a text",
      [think("Hm."), frame(signed("It is")), say(" warm."), finish()],
      [signed("It is"), { text: " warm." }],
    ],
    [
      "a piece in the middle",
      [say("It"), frame(signed(" is")), say(" warm."), finish()],
      [{ text: "It" }, signed(" is"), { text: " warm." }],
    ],
    [
      "a thought",
      [think("Hm."), think("So.", "c2lnbmVk"), ...says("Warm.")],
      [{ ...signed("So."), thought: true }, { text: "Warm." }],
    ],
    [
      "a part before the thoughts",
      [frame(signed("")), think("Hm."), ...says("Warm.")],
      [signed(""), { text: "Warm." }],
    ],
    [
      "a text and a call",
      [frame(signed("Looking.")), frame(OSLO), finish()],
      [signed("Looking."), OSLO],
    ],
  ])("a signature on %s returns on that part", async (_title, answer, parts) => {
    const { callsign, engine } = await startGemini([answer, says("Done.")]);
    const turn = await begin(callsign);
    for (const _ of [1, 2, 3]) await turn();

    expect(modelTurns(engine)).toEqual([parts, [{ text: "Done." }]]);
    expect([engine.refusals, await callsign.repairs()]).toEqual([[], {}]);
  });
});

it("shows no client a signature in the clear", async () => {
  const { callsign } = await startGemini([[frame(signed("Looking.")), frame(OSLO), finish()]]);
  const seen = [
    await callsign.stream({ input: "Hi", tools }),
    await createChat(callsign, {}),
    await createMessage(callsign, { tools: [WEATHER_TOOL] }),
  ];
  expect(JSON.stringify(seen)).toContain("Oslo");
  expect(JSON.stringify(seen)).not.toMatch(/T3Nsbw|c2lnbmVk/);
});

it.each(HISTORIES)(
  "returns the signature of a call that Callsign has run, in $history",
  async ({ begin }) => {
    const shop = await startShop();
    const part = callPart(
      "mcp__shop__price",
      { item: "tea" },
      { id: "one", thoughtSignature: "bWNw" },
    );
    const { callsign, engine } = await startGemini([[frame(part), finish()], says()], {
      mcp: { allow: [shop.url] },
    });
    const turn = await begin(callsign);
    const request = { input: [user("Go")], tools: [shopTool(shop)] };

    await turn(request);
    expect(modelTurns(engine)).toEqual([[part]]);
    await turn(request);
    expect(modelTurns(engine)).toEqual([[part], [{ text: "Sunny." }]]);
  },
);

describe("a call without its signature", () => {
  it("gets the placeholder when a Chat client sends nothing back", async () => {
    const { callsign, engine } = await startGemini([[frame(OSLO, ROME), finish()], says()]);
    const { tool_calls } = (await createChat(callsign, {})).message;
    const results = tool_calls.map(({ id }) => resultOf(id));
    await createChat(callsign, {
      messages: [user("Hi"), { role: "assistant", tool_calls }, ...results],
    });

    expect(modelTurns(engine)[0].map((part) => part.thoughtSignature)).toEqual([
      SKIP_SIGNATURE,
      undefined,
    ]);
    expect([engine.refusals, await callsign.repairs()]).toEqual([[], { signature_filled: 1 }]);
  });

  it("gets the placeholder when the signed call before it was not allowed", async () => {
    const other = callPart("other", {}, { thoughtSignature: "b3RoZXI=" });
    const { callsign, engine } = await startGemini([[frame(other, ROME), finish()], says()]);
    const first = await callsign.create({
      input: "Hi",
      tools,
      tool_choice: { type: "function", name: "get_weather" },
    });
    await callsign.create({ input: resultsOf(first), tools, previous_response_id: first.id });

    expect(modelTurns(engine)).toEqual([[{ ...ROME, thoughtSignature: SKIP_SIGNATURE }]]);
  });

  it("gets none for Gemini 2.5, which demands none", async () => {
    const { callsign, engine } = await startGemini([says()]);
    await callsign.create({
      model: "gemini-2.5-flash",
      input: [user("Hi"), call("a"), output("a")],
    });
    expect(callSignatures(engine)).toEqual([undefined]);
  });
});

describe("a signature", () => {
  it("does not go to another model of the same upstream", async () => {
    const { callsign, engine } = await startGemini([
      [frame(signed("So.")), frame(OSLO), finish()],
      says(),
    ]);
    const first = await callsign.create({ model: "gemini-3-flash", input: "Hi", tools });
    await callsign.create({
      model: "gemini-3-pro",
      input: resultsOf(first),
      previous_response_id: first.id,
    });

    const functionCall = { name: "get_weather", args: { city: "Oslo" } };
    expect(modelTurns(engine)).toEqual([
      [{ text: "So." }, { functionCall, thoughtSignature: SKIP_SIGNATURE }],
    ]);
    expect(engine.refusals).toEqual([]);
  });

  it.each([
    ["a 400", refuses(400, "Corrupted thought signature.")],
    ["a finish reason", [finish("MISSING_THOUGHT_SIGNATURE")]],
  ])("is replaced by the placeholder after %s rejects it", async (_title, rejection) => {
    const { callsign, engine } = await startGemini([[frame(OSLO), finish()], rejection, says()]);
    const first = await callsign.create({ input: "Hi", tools });
    const second = await callsign.create({
      input: resultsOf(first),
      previous_response_id: first.id,
    });

    expect([textOf(second), callSignatures(engine)]).toEqual(["Sunny.", [SKIP_SIGNATURE]]);
    expect(await callsign.repairs()).toMatchObject({ reasoning_rejected: 1 });
  });

  it("is left out if the client has changed the text that bore it", async () => {
    const { callsign, engine } = await startGemini([
      [frame(signed("It is")), say(" warm."), finish()],
    ]);
    const { output: items } = await callsign.create({ input: "Hi", store: false });
    const edited = items.map((item) => (item.type === "message" ? assistant("Cold.") : item));
    await callsign.create({ input: [user("Hi"), ...edited, user("More")] });

    expect(modelTurns(engine)).toEqual([[{ text: "Cold." }]]);
  });

  it("still returns under new instructions", async () => {
    const { callsign, engine } = await startGemini([[frame(OSLO), finish()], says()]);
    const first = await callsign.create({ input: "Hi", tools, instructions: "Be brief." });
    await callsign.create({
      input: resultsOf(first),
      previous_response_id: first.id,
      instructions: "Be kind.",
    });

    expect(engine.lastBody.systemInstruction).toEqual({ parts: [{ text: "Be kind." }] });
    expect(modelTurns(engine)).toEqual([[OSLO]]);
  });
});

describe.each(HISTORIES)("in $history", ({ begin }) => {
  it("a loop moves from a chat engine to Gemini and back, and neither gets the other's state", async () => {
    const chat = await startEngine(
      [chatThought("Private."), ...callReply("Lima")],
      status(503, "Down."),
      textReply(),
    );
    const gemini = await startGeminiEngine([[think("Hm."), frame(OSLO), finish()]]);
    const models = ["test-model"];
    const upstreams = [
      { name: "gpus", urls: [chat.url], models },
      { name: "google", protocol: "gemini", urls: [gemini.url], models },
    ];
    const turn = await begin(await startCallsign({ upstreams }));

    let response = await turn({ input: [user("Weather?")], tools });
    for (const _ of [1, 2]) response = await turn({ input: resultsOf(response), tools });

    expect([textOf(response), gemini.refusals, callSignatures(gemini)]).toEqual([
      "Sunny.",
      [],
      [SKIP_SIGNATURE],
    ]);
    expect(JSON.stringify(gemini.lastBody)).not.toContain("Private.");
    expect(JSON.stringify(chat.lastBody)).toContain("Oslo");
    expect(JSON.stringify(chat.lastBody)).not.toMatch(/T3Nsbw|Hm\./);
  });
});

describe("a history that was shortened", () => {
  it("works after a compaction in the middle of a loop", async () => {
    const { callsign, engine } = await startGemini([
      [frame(OSLO), finish()],
      saysSigned("A summary."),
      says(),
    ]);
    const first = await callsign.create({
      input: [user("Long ago. ".repeat(2000)), assistant("So."), user("Weather?")],
      tools,
    });
    const context_management = [{ type: "compaction", compact_threshold: 1000 }];
    const second = await callsign.create({
      input: resultsOf(first),
      tools,
      previous_response_id: first.id,
      context_management,
    });

    expect([second.output[0].type, textOf(second), engine.refusals]).toEqual([
      "compaction",
      "Sunny.",
      [],
    ]);
    expect(JSON.stringify(engine.lastBody)).toContain("A summary.");
    expect(modelTurns(engine)).toEqual([[OSLO]]);
  });

  it("works after an overflow has truncated it", async () => {
    const overflow = refuses(
      400,
      "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    );
    const { callsign, engine } = await startGemini([
      says("Old."),
      calls("get_weather"),
      overflow,
      says(),
    ]);
    const first = await callsign.create({ input: "Long ago. ".repeat(500) });
    const second = await callsign.create({
      input: "Weather?",
      tools,
      previous_response_id: first.id,
    });
    const third = await callsign.create({
      input: resultsOf(second),
      previous_response_id: second.id,
      truncation: "auto",
    });

    expect([textOf(third), engine.refusals, await callsign.repairs()]).toEqual([
      "Sunny.",
      [],
      { history_truncated: 1 },
    ]);
    expect(JSON.stringify(engine.lastBody)).not.toContain("Long ago.");
  });
});
