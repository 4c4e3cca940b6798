import { describe, expect, it } from "vitest";
import { OLD_CLAUDE, startAnthropic, startAnthropicEngine } from "../support/anthropic-engine.ts";
import {
  calls,
  errorBody,
  eventsOf,
  messageOf,
  says,
  search,
  text,
  thinking,
  toolUse,
} from "../support/anthropic-frames.ts";
import { startCallsign } from "../support/callsign.ts";
import { status } from "../support/engine.ts";
import { callsOf, signaturesOf, textOf, typesOf, user, WEATHER } from "../support/items.ts";

const ONCE = { failover: { retries: 0 } };
const SEARCH = { type: "web_search" };

async function streamed(answers, body, settings = ONCE) {
  const { callsign, engine } = await startAnthropic(answers, settings);
  return {
    callsign,
    engine,
    ...(await callsign.attempt({ input: "Hi", tools: [WEATHER], stream: true, ...body })),
  };
}

describe("a reply", () => {
  it.each([true, false])(
    "has thinking, text and calls (stream_tools: %s)",
    async (stream_tools) => {
      const blocks = [
        thinking("Hm."),
        text("Looking."),
        toolUse("get_weather", { city: "Oslo" }),
        toolUse("get_weather"),
      ];
      const { response, callsign } = await streamed(
        [messageOf(blocks)],
        {},
        { upstream: { stream_tools } },
      );

      expect([textOf(response, "reasoning"), textOf(response)]).toEqual(["Hm.", "Looking."]);
      expect(signaturesOf(response)).toEqual(['get_weather({"city":"Oslo"})', "get_weather({})"]);
      expect(await callsign.repairs()).toEqual({});
    },
  );

  it("counts cached tokens among the input, and thinking among the output", async () => {
    const usage = {
      input_tokens: 1,
      cache_read_input_tokens: 20,
      cache_creation_input_tokens: 300,
      output_tokens: 9,
      output_tokens_details: { thinking_tokens: 4 },
    };
    expect((await streamed([messageOf([text("Hi")], { usage })])).response.usage).toEqual({
      input_tokens: 321,
      input_tokens_details: { cached_tokens: 20, cache_write_tokens: 300 },
      output_tokens: 9,
      output_tokens_details: { reasoning_tokens: 4 },
      total_tokens: 330,
    });
  });

  it.each([
    ["max_tokens", "max_output_tokens"],
    ["model_context_window_exceeded", "max_output_tokens"],
    ["refusal", "content_filter"],
    ["compaction", "compaction"],
    ["server_timeout", "server_timeout"],
  ])("that stops for %s is incomplete, and releases no call", async (stop_reason, reason) => {
    const { response } = await streamed([messageOf([toolUse("get_weather")], { stop_reason })]);
    expect([response.status, response.incomplete_details.reason]).toEqual(["incomplete", reason]);
    expect(callsOf(response).filter((each) => each.status === "completed")).toEqual([]);
  });

  it("that breaks its schema is asked for again, and then fails", async () => {
    const broken = messageOf([toolUse("get_weather", { city: 1 })], {
      stop_reason: "schema_enforcement_failed",
    });
    const mended = await streamed([broken, calls("get_weather", { city: "Oslo" })]);
    expect(signaturesOf(mended.response)).toEqual(['get_weather({"city":"Oslo"})']);
    expect(mended.response.usage.total_tokens).toBe(30);

    const { response } = await streamed([broken]);
    expect([response.status, callsOf(response)]).toEqual(["failed", []]);
  });

  it("that is invalid is asked for again with its own thinking", async () => {
    const wrong = messageOf([thinking("Hm."), toolUse("unknown_tool")]);
    const { callsign, engine } = await startAnthropic([wrong, calls("get_weather")]);
    const response = await callsign.create({ input: "Hi", tools: [WEATHER] });

    expect([signaturesOf(response), engine.refusals]).toEqual([["get_weather({})"], []]);
    expect(typesOf(engine.lastBody.messages[1].content)).toEqual(["thinking", "tool_use"]);
  });

  const whole = eventsOf(says());
  it.each([
    ["has no stop reason", whole.toSpliced(-2, 1), "before the model had finished"],
    ["begins twice", [whole[0], ...whole], "second message"],
    ["has a delta for no block", whole.toSpliced(2, 1), "not open"],
    [
      "has a delta of the wrong kind",
      whole.with(3, { ...whole[3], delta: { type: "thinking_delta", thinking: "x" } }),
      "'thinking_delta'",
    ],
    [
      "reports a call that it lacks",
      eventsOf(messageOf([text("Hi")], { stop_reason: "tool_use" })),
      "sent none",
    ],
    [
      "has an error in its middle",
      [...whole.slice(0, 4), errorBody("overloaded_error", "Overloaded")],
      "Overloaded",
    ],
  ])("that %s fails", async (_, events, cause) => {
    const { response } = await streamed([events]);
    expect([response.status, response.error.message]).toEqual([
      "failed",
      expect.stringContaining(cause),
    ]);
  });

  it("with a block that the upstream calls incomplete is incomplete", async () => {
    const { response } = await streamed([whole.with(4, { ...whole[4], incomplete: true })]);
    expect(response.status).toBe("incomplete");
  });

  it.each([
    [undefined, "failed"],
    ["anthropic", "completed"],
  ])("that is empty, under the profile %s, is %s", async (profile, ending) => {
    const { response } = await streamed([messageOf([])], {}, { upstream: { profile } });
    expect(response.status).toBe(ending);
  });

  it("passes over an event of an unknown kind", async () => {
    const { response } = await streamed([whole.toSpliced(1, 0, { type: "heartbeat" })]);
    expect([response.status, textOf(response)]).toEqual(["completed", "Sunny."]);
  });
});

describe("a search that Anthropic runs", () => {
  const citation = {
    type: "web_search_result_location",
    url: "https://example.com/",
    title: "A page",
    cited_text: "x",
    encrypted_index: "i",
  };
  const found = () =>
    messageOf([
      ...search("weather"),
      text("I🌞 is "),
      text("warm", { citations: [citation] }),
      text("."),
    ]);

  it("is OpenAI's item, and its citations are annotations of one message", async () => {
    const tool = {
      ...SEARCH,
      filters: { allowed_domains: ["example.com"] },
      user_location: { type: "approximate", city: "Oslo", region: null },
    };
    const body = { tools: [tool], max_tool_calls: 3, include: ["web_search_call.action.sources"] };
    const { response, engine } = await streamed([found()], body);

    expect(engine.lastBody.tools).toMatchObject([
      {
        type: "web_search_20250305",
        max_uses: 3,
        allowed_domains: ["example.com"],
        user_location: { city: "Oslo" },
      },
    ]);
    expect(response.output.slice(0, 2)).toMatchObject([
      {
        type: "web_search_call",
        status: "completed",
        action: { query: "weather", sources: [{ url: citation.url }] },
      },
      {
        content: [
          {
            text: "I🌞 is warm.",
            annotations: [{ type: "url_citation", start_index: 6, end_index: 10 }],
          },
        ],
      },
    ]);
  });

  it.each([true, false])("goes back to it as it came (store: %s)", async (store) => {
    const answer = found();
    const { response, callsign, engine } = await streamed([answer, says()], {
      tools: [SEARCH],
      store,
    });
    const history = store
      ? { previous_response_id: response.id, input: "More" }
      : { input: [user("Hi"), ...response.output, user("More")] };
    await callsign.create({ tools: [SEARCH], store, ...history });

    expect(engine.lastBody.messages[1].content).toEqual([
      ...answer.content.slice(0, 2),
      text("I🌞 is warm."),
    ]);
  });

  it("is left out if Codex has turned the live web off", async () => {
    const { headers } = await streamed([says()], {
      tools: [{ ...SEARCH, external_web_access: false }],
    });
    expect(headers.get("x-callsign-omitted-tools")).toBe("web_search");
  });

  it("beside a client's call gets its result in the next reply", async () => {
    const [use, result] = search("weather");
    const answers = [
      messageOf([use, toolUse("get_weather")]),
      messageOf([result, text("Warm.")]),
      says(),
    ];
    const tools = [SEARCH, WEATHER];
    const { response, callsign, engine } = await streamed(answers, { tools });
    const input = [
      { type: "function_call_output", call_id: callsOf(response)[0].call_id, output: "sunny" },
    ];
    const second = await callsign.create({ tools, previous_response_id: response.id, input });
    await callsign.create({ tools, previous_response_id: second.id, input: "More" });

    expect(engine.refusals).toEqual([]);
    expect(engine.lastBody.messages.flatMap(({ content }) => content)).toEqual(
      expect.arrayContaining([use, result]),
    );
  });
});

describe("a paused turn", () => {
  const paused = (...blocks) =>
    messageOf(blocks, { stop_reason: "pause_turn", container: { id: "container_1" } });

  it("goes on from its own blocks, as one response", async () => {
    const [use, result] = search("weather");
    const answers = [paused(thinking("Hm."), use), messageOf([result, text("Warm.")])];
    const { response, engine } = await streamed(answers, {
      tools: [SEARCH],
      max_output_tokens: 100,
    });

    expect(engine.refusals).toEqual([]);
    expect(engine.lastBody).toMatchObject({
      max_tokens: 95,
      container: "container_1",
      messages: [{}, { content: [{ thinking: "Hm." }, use] }],
    });
    expect(typesOf(response.output).slice(0, 3)).toEqual([
      "reasoning",
      "web_search_call",
      "message",
    ]);
    expect([response.status, response.output[1].status, response.usage.total_tokens]).toEqual([
      "completed",
      "completed",
      30,
    ]);
  });

  it("has its budget for thinking lowered to what is left of its limit", async () => {
    const first = { ...paused(thinking("Hm."), search("a")[0]), usage: { output_tokens: 8000 } };
    const body = {
      model: "claude-haiku-4-5",
      tools: [SEARCH],
      reasoning: { effort: "medium" },
      max_output_tokens: 10_000,
    };
    const { engine } = await streamed([first, says()], body, { model: OLD_CLAUDE });
    expect(engine.lastBody).toMatchObject({ max_tokens: 2000, thinking: { budget_tokens: 1500 } });
  });

  it.each([
    ["eleven times", {}, 11],
    ["until its limit is used up", { max_output_tokens: 10 }, 2],
  ])("is incomplete if it pauses %s", async (_, body, count) => {
    const answers = Array.from({ length: 12 }, () => paused(...search("weather")));
    const { response, engine } = await streamed(answers, { tools: [SEARCH], ...body });
    expect([response.incomplete_details, engine.requests.length]).toEqual([
      { reason: "pause_turn" },
      count,
    ]);
  });
});

describe("an error", () => {
  it.each([
    [
      400,
      "invalid_request_error",
      "prompt is too long: 210000 tokens > 200000 maximum",
      400,
      "context_length_exceeded",
    ],
    [
      400,
      "invalid_request_error",
      "Your credit balance is too low to access the Anthropic API.",
      429,
      "insufficient_quota",
    ],
    [402, "billing_error", "No credit", 429, "insufficient_quota"],
    [404, "not_found_error", "model: claude-x", 404, "model_not_found"],
    [429, "rate_limit_error", "Slow down", 429, "rate_limit_exceeded"],
    [529, "overloaded_error", "Overloaded", 502, "server_error"],
  ])("%i %s (%s) is a %i, also inside a stream", async (code, type, message, ours, name) => {
    const body = errorBody(type, message);
    for (const answer of [status(code, body), [body]]) {
      if (code === 404 && Array.isArray(answer)) continue;
      const { callsign } = await startAnthropic([answer], ONCE);
      const reply = await callsign.attempt({ input: "Hi" });
      expect([reply.status, reply.error.code]).toEqual([ours, name]);
    }
  });

  it.each([
    ["a 529", status(529, errorBody("overloaded_error", "Overloaded"))],
    [
      "an overload inside the stream",
      [eventsOf(says())[0], errorBody("overloaded_error", "Overloaded")],
    ],
    [
      "an empty account",
      status(400, errorBody("invalid_request_error", "Your credit balance is too low")),
    ],
  ])("such as %s fails over", async (_, answer) => {
    const engines = [
      await startAnthropicEngine([answer]),
      await startAnthropicEngine([says("Second.")]),
    ];
    const upstreams = engines.map(({ url }, at) => ({
      name: `claude-${at}`,
      urls: [url],
      protocol: "anthropic",
      models: ["test-model"],
    }));
    const callsign = await startCallsign({ upstreams });
    expect(textOf((await callsign.stream({ input: "Hi" })).response)).toBe("Second.");
  });

  it("such as a 529 is tried again after the wait that it asks for", async () => {
    const times = [];
    const busy = (response) => {
      times.push(performance.now());
      status(529, errorBody("overloaded_error", "Overloaded"), { "retry-after-ms": "400" })(
        response,
      );
    };
    const { response } = await streamed([busy, busy, says()], {}, {});
    expect(response.status).toBe("completed");
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(400);
  });
});
