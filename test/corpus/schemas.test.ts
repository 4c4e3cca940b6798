import { describe, expect, it } from "vitest";
import { describeWithCorpus } from "../support/corpus.ts";
import { held, status } from "../support/engine.ts";
import { assistant, call, output, user, WEATHER } from "../support/items.ts";
import {
  CUT,
  message,
  reasoning,
  replyOf,
  streamOf,
  summaryOf,
  terminal,
  textPart,
  thoughtsOf,
  weatherCall,
} from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";
import {
  DIALECTS,
  expectValid,
  expectValidError,
  expectValidEvents,
  expectValidList,
  expectValidResponse,
} from "../support/schemas.ts";

const PARIS = weatherCall("Paris");
const CITATION = {
  type: "url_citation",
  url: "https://example.com/",
  title: "Example",
  start_index: 0,
  end_index: 2,
};
const LOGPROB = { token: "Hi", logprob: -1, bytes: [72, 105] };

const EVERY_OUTPUT = [
  reasoning({ summary: summaryOf("One.", "Two."), content: thoughtsOf("Hm.") }),
  message("", {
    phase: "commentary",
    content: [
      textPart("Hi", {
        annotations: [CITATION],
        logprobs: [{ ...LOGPROB, top_logprobs: [LOGPROB] }],
      }),
      { type: "refusal", refusal: "No." },
    ],
  }),
  PARIS,
];

const MEDIA = [
  { type: "input_text", text: "Look" },
  { type: "input_image", image_url: "data:image/png;base64,AAAA" },
  { type: "input_file", filename: "a.pdf", file_data: "data:application/pdf;base64,AAAA" },
];

const EVERY_INPUT = [
  { role: "system", content: "Be kind." },
  { role: "developer", content: "Be brief." },
  user(MEDIA),
  { type: "reasoning", summary: summaryOf("Hm.") },
  assistant("Looking."),
  call("a"),
  call("b"),
  output("a"),
  output("b", MEDIA),
];

const NAMED = { type: "function", name: "get_weather" };

const OPTIONS = [
  {},
  { tool_choice: NAMED },
  { tool_choice: { type: "allowed_tools", tools: [NAMED] } },
  { tools: [{ type: "function", function: { name: "get_weather" } }] },
  { text: { format: { type: "json_object" }, verbosity: "low" } },
  { text: { format: { type: "json_schema", name: "answer", schema: { type: "object" } } } },
  { reasoning: { effort: "high", summary: "auto" } },
  { instructions: "Be brief.", metadata: { a: "b" }, user: "u", safety_identifier: "s" },
  { max_output_tokens: 99, max_tool_calls: 2, temperature: 0, top_p: 0.5, top_logprobs: 2 },
  { store: false, truncation: "auto", service_tier: "flex", prompt_cache_key: "k" },
];

describeWithCorpus("the specifications' schemas", () => {
  describe.each(DIALECTS)("in the %s dialect", (dialect) => {
    const question = { input: "Hi", tools: [WEATHER] };

    it.each(OPTIONS)("accept every kind of output, with the options %j", async (options) => {
      const { callsign } = await startResponses([replyOf(...EVERY_OUTPUT)], { dialect });
      const { events, response } = await callsign.stream({ ...question, ...options });

      expect(response.status).toBe("completed");
      expectValidEvents(dialect, events);
      expectValidResponse(dialect, await callsign.create({ ...question, ...options }));
    });

    const half = { ...PARIS, arguments: "{", status: "incomplete" };

    it.each([
      ["incomplete", [...streamOf(half), terminal([half], CUT)]],
      ["failed", streamOf(...EVERY_OUTPUT)],
    ])("accept a turn that ends as %s", async (ending, frames) => {
      const { callsign } = await startResponses([frames], { dialect });
      const { id: conversation } = await callsign.post("/v1/conversations", {});
      const { events, response } = await callsign.stream({ ...question, conversation });

      expect(response.status).toBe(ending);
      expectValidEvents(dialect, events);
      expectValidResponse(dialect, await callsign.get(`/v1/responses/${response.id}`));
    });

    it("accept a turn that its client left", async () => {
      const { callsign } = await startResponses([held(streamOf(...EVERY_OUTPUT))], {
        dialect,
        upstream: { stream_arguments: true },
      });
      const stream = await callsign.open(question);
      const { response } = await stream.until("response.created");
      await stream.until("response.function_call_arguments.delta");
      stream.leave();

      const stored = async () =>
        (await callsign.request("GET", `/v1/responses/${response.id}`)).body;
      await expect.poll(stored, { timeout: 20_000 }).toMatchObject({ status: "cancelled" });
      expectValidResponse(dialect, await stored());
    });

    it.each([
      [400, "POST", "/v1/responses", "{"],
      [400, "POST", "/v1/responses", { model: "m", input: [output("a")] }],
      [400, "POST", "/v1/responses", { model: "m", input: "Hi", previous_response_id: "resp_1" }],
      [429, "POST", "/v1/responses", { model: "m", input: "Hi" }],
      [404, "GET", "/v1/responses/resp_1"],
      [404, "DELETE", "/v1/conversations/conv_1"],
      [404, "GET", "/v1/nothing"],
    ])("accept the body of a %i for %s %s %j", async (expected, ...request) => {
      const { callsign } = await startResponses([status(429, "Slow down")], { dialect });
      const reply = await callsign.request(...request);

      expect(reply.status).toBe(expected);
      expectValidError(dialect, reply.body);
    });

    it("refuse a response that lacks a field, so the checks above can fail", async () => {
      const { callsign } = await startResponses([replyOf(PARIS)], { dialect });
      const response = await callsign.create(question);
      expectValidResponse(dialect, response);
      delete response.output[0].call_id;
      expect(() => expectValidResponse(dialect, response)).toThrow(/to deeply equal \[\]/);
    });
  });

  // Open Responses has no routes for stored state.
  describe("of OpenAI", () => {
    it("accept a conversation, its items and its deletion", async () => {
      const { callsign } = await startResponses([replyOf(...EVERY_OUTPUT)]);
      const created = await callsign.post("/v1/conversations", {});
      const path = `/v1/conversations/${created.id}`;
      expectValidList("ConversationItemList", await callsign.get(`${path}/items`));

      const appended = await callsign.post(`${path}/items`, { items: EVERY_INPUT });
      await callsign.create({ conversation: created.id, input: "Hi", tools: [WEATHER] });
      const listed = await callsign.get(`${path}/items`);
      expect(listed.data).toHaveLength(EVERY_INPUT.length + 1 + EVERY_OUTPUT.length);
      expectValidList("ConversationItemList", appended);
      expectValidList("ConversationItemList", listed);

      const item = `${path}/items/${listed.first_id}`;
      expectValid("openai", "ConversationItem", await callsign.get(item));
      const conversations = [
        created,
        await callsign.post(path, { metadata: { a: "b" } }),
        await callsign.get(path),
        await callsign.delete(item),
      ];
      for (const each of conversations) expectValid("openai", "ConversationResource", each);
      expectValid("openai", "DeletedConversationResource", await callsign.delete(path));
    });

    it("accept a response's input items, and its deletion", async () => {
      const { callsign } = await startResponses([replyOf(message())]);
      const { id } = await callsign.create({ input: EVERY_INPUT });
      const list = await callsign.get(`/v1/responses/${id}/input_items`);

      expect(list.data).toHaveLength(EVERY_INPUT.length);
      expectValidList("ResponseItemList", list);

      // The file has no schema for this body.
      const deletion = await callsign.delete(`/v1/responses/${id}`);
      expect(deletion).toEqual({ id, object: "response", deleted: true });
    });

    it("accept the list of models", async () => {
      const { callsign } = await startResponses([], { upstream: { models: ["one"] } });
      expectValid("openai", "ListModelsResponse", await callsign.get("/v1/models"));
    });
  });
});
