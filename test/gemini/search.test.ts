import { describe, expect, it } from "vitest";
import { startGemini } from "../support/gemini-engine.ts";
import { callPart, calls, finish, frame, say, says, think } from "../support/gemini-frames.ts";
import { HISTORIES } from "../support/histories.ts";
import { assistant, callsOf, output, textOf, typesOf, user, WEATHER } from "../support/items.ts";
import { createMessage } from "../support/messages.ts";

const SEARCH = { type: "web_search" };
const PAGE = { uri: "https://example.com/a", title: "example.com" };
const support = (startIndex, text) => ({
  segment: { startIndex, text },
  groundingChunkIndices: [0, 7],
});
const groundingMetadata = {
  webSearchQueries: ["weather Tromsø", "Tromsø forecast"],
  groundingChunks: [{ web: PAGE }],
  // "ø" has two bytes and the emoji four, so the second "Cold." begins at byte 18 and at code point 14.
  groundingSupports: [support(18, "Cold."), support(0, "Not in the text.")],
};
const GROUNDED = [
  think("Hm."),
  say("Tromsø🥶 Cold. "),
  say("Cold."),
  finish("STOP", { groundingMetadata }),
];

it("runs web_search as Google Search, and gives its item and citations", async () => {
  const { callsign, engine } = await startGemini([GROUNDED]);
  const include = ["web_search_call.action.sources"];
  const { response } = await callsign.stream({
    input: "Hi",
    tools: [SEARCH],
    tool_choice: SEARCH,
    include,
  });
  const [, message, search] = response.output;

  expect([engine.lastBody.tools, engine.lastBody.toolConfig]).toEqual([
    [{ googleSearch: {} }],
    undefined,
  ]);
  expect(message.content[0].annotations).toEqual([
    { type: "url_citation", url: PAGE.uri, title: PAGE.title, start_index: 14, end_index: 19 },
  ]);
  expect(search).toMatchObject({
    type: "web_search_call",
    status: "completed",
    action: {
      type: "search",
      query: "weather Tromsø",
      queries: groundingMetadata.webSearchQueries,
      sources: [{ type: "url", url: PAGE.uri }],
    },
  });
});

it("gives no item if Gemini has not searched", async () => {
  const { callsign } = await startGemini([
    [say("Four."), finish("STOP", { groundingMetadata: {} })],
  ]);
  expect(typesOf((await callsign.create({ input: "2+2?", tools: [SEARCH] })).output)).toEqual([
    "message",
  ]);
});

it("serves the search of a Messages client, and takes its blocks back", async () => {
  const { callsign, engine } = await startGemini([GROUNDED, says()]);
  const tools = [{ type: "web_search_20250305", name: "web_search" }];
  const { content } = await createMessage(callsign, { tools, stream: true });
  await createMessage(callsign, {
    tools,
    messages: [user("Hi"), assistant(content), user("More")],
  });

  expect(content.slice(1)).toMatchObject([
    { type: "text", citations: [{ url: PAGE.uri }] },
    { type: "server_tool_use", input: { query: "weather Tromsø" } },
    { type: "web_search_tool_result", content: [{ url: PAGE.uri, title: PAGE.title }] },
  ]);
  expect(engine.refusals).toEqual([]);
});

it.each([
  ["must stay off the live web", { tools: [{ ...SEARCH, external_web_access: false }] }, {}],
  [
    "must keep to some domains",
    { tools: [{ ...SEARCH, filters: { allowed_domains: ["a.org"] } }] },
    {},
  ],
  ["is turned off", { tools: [SEARCH] }, { hosted_tools: false }],
  [
    "is not among the allowed tools",
    {
      tools: [SEARCH, WEATHER],
      tool_choice: { type: "allowed_tools", tools: [{ type: "function", name: "get_weather" }] },
    },
    {},
  ],
])("does not offer a search that %s", async (_title, request, upstream) => {
  const { callsign, engine } = await startGemini([says()], { upstream });
  await callsign.create({ input: "Hi", ...request });
  expect(JSON.stringify(engine.lastBody)).not.toContain("googleSearch");
});

describe("a search beside functions", () => {
  const tools = [SEARCH, WEATHER];

  it.each([
    ["is offered to Gemini 3", "gemini-3-flash", false, 2, 0],
    ["is offered to Gemini 3 on Vertex", "gemini-3-flash", true, 2, 0],
    ["is left out after Gemini 2.5 has refused it", "gemini-2.5-flash", false, 1, 1],
  ])("%s", async (_title, model, isVertex, count, refusals) => {
    const { callsign, engine } = await startGemini([calls("get_weather")], {
      engine: { isVertex },
    });
    const response = await callsign.create({ model, input: "Hi", tools });
    expect([
      callsOf(response).length,
      engine.lastBody.tools.length,
      engine.refusals.length,
    ]).toEqual([1, count, refusals]);
  });

  it.each(HISTORIES)("returns as Google's own parts in $history", async ({ begin }) => {
    const parts = [
      {
        toolCall: { id: "s", toolType: "GOOGLE_SEARCH_WEB", args: { queries: ["a"] } },
        thoughtSignature: "b25l",
      },
      {
        toolResponse: { id: "s", toolType: "GOOGLE_SEARCH_WEB", response: {} },
        thoughtSignature: "dHdv",
      },
      callPart("get_weather", {}, { id: "f", thoughtSignature: "dGhyZWU=" }),
    ];
    const { callsign, engine } = await startGemini([
      [frame(...parts), finish("STOP", { groundingMetadata })],
      says(),
    ]);
    const turn = await begin(callsign);
    const first = await turn({ input: [user("Hi")], tools });
    const second = await turn({ input: [output(callsOf(first)[0].call_id)], tools });

    expect([textOf(second), engine.lastBody.contents[1].parts, engine.refusals]).toEqual([
      "Sunny.",
      parts,
      [],
    ]);
  });
});
