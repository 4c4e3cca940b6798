import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, finish, fragment, say, textReply, think } from "../support/chat-frames.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { assistant, call, output, textOf, tool, user, WEATHER } from "../support/items.ts";
import {
  CREATED,
  message,
  replyOf,
  responseOf,
  terminal,
  weatherCall,
} from "../support/responses-frames.ts";

/** An engine that refuses a body with whatever `refuses` returns for it, and else gives the reply. */
async function start(refuses, { reply = textReply(), limits, ...upstream } = {}) {
  const answer = (response, body) => {
    const refusal = body && refuses(body);
    const error = typeof refusal === "string" ? { message: refusal } : refusal;
    return (refusal ? status(400, { error }) : raw(toSse(reply)))(response);
  };
  const { callsign, engine } = await startWithEngine([answer], { upstream, limits });
  engine.list();
  return { callsign, sent: (pick) => engine.requests.map(({ body }) => pick(body)) };
}

const never = () => undefined;

describe("a limit that does not fit", () => {
  const ROOM = 32_768 - 900;
  const HISTORY = [user("One"), assistant("Two"), user("Three")];

  it.each([
    [
      "vLLM 0.9 and DeepSeek",
      (limit) =>
        `This model's maximum context length is 32768 tokens. However, you requested ${limit + 900} tokens (900 in the messages, ${limit} in the completion).`,
      ROOM,
    ],
    [
      "vLLM 0.10",
      (limit) =>
        `'max_tokens' or 'max_completion_tokens' is too large: ${limit}. This model's maximum context length is 32768 tokens and your request has 900 input tokens (${limit} > 32768 - 900).`,
      ROOM,
    ],
    [
      "vLLM 0.36",
      (limit) => `max_tokens=${limit} cannot be greater than max_model_len=31868.`,
      undefined,
    ],
    [
      "SGLang",
      (limit) =>
        `This model's maximum context length is 32768 tokens on this server. You requested a total of ${limit + 900} tokens: 900 tokens from the input messages and ${limit} tokens for the completion.`,
      ROOM,
    ],
    [
      "SGLang, when it has lowered the limit itself",
      (limit) =>
        `This model's maximum context length is 32768 tokens on this server. You requested a total of ${limit + 898} tokens: 900 tokens from the input messages and ${limit - 2} tokens for the completion.`,
      ROOM,
    ],
    [
      "OpenAI",
      (limit) =>
        `max_tokens is too large: ${limit}. This model supports at most 16384 completion tokens.`,
      undefined,
    ],
    [
      "Anthropic",
      (limit) => `input length and \`max_tokens\` exceed context limit: 900 + ${limit} > 32768`,
      ROOM,
    ],
    ["Groq, unquoted", () => "max_tokens must be less than or equal to 4096", 4096],
    ["Groq", () => "`max_tokens` must be less than or equal to `8192`", 8192],
    [
      "DeepSeek",
      () => "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
      8192,
    ],
  ])("is lowered on the word of %s, and no history is dropped", async (_, words, lowered) => {
    const { callsign, sent } = await start(
      ({ max_tokens }) => max_tokens > ROOM && words(max_tokens),
    );
    const request = { input: HISTORY, max_output_tokens: 32_000, truncation: "auto" };

    expect((await callsign.stream(request)).response).toMatchObject({
      status: "completed",
      max_output_tokens: 32_000,
    });
    expect(sent((body) => [body.max_tokens, body.messages.length])).toEqual([
      [32_000, 3],
      [lowered, 3],
    ]);
    expect(await callsign.repairs()).toEqual({ request_adjusted: 1 });
  });

  const overflow = (prompt, limit) =>
    `This model's maximum context length is 2048 tokens. However, you requested ${prompt + limit} tokens (${prompt} in the messages, ${limit} in the completion).`;

  it("is lowered when it comes from the configuration", async () => {
    const refuses = ({ max_tokens }) =>
      max_tokens > 2048 && `max_tokens is too large: ${max_tokens}.`;
    const { callsign, sent } = await start(refuses, { body: { max_tokens: 4096 } });
    await callsign.create({ input: "Hi" });
    expect(sent((body) => body.max_tokens)).toEqual([4096, undefined]);
  });

  it("leaves a lower, configured one as it is", async () => {
    const refuses = (body) =>
      body.max_tokens > 8192 && "`max_tokens` must be less than or equal to `8192`";
    const { callsign, sent } = await start(refuses, { body: { max_completion_tokens: 500 } });
    await callsign.create({ input: "Hi", max_output_tokens: 32_000 });
    expect(sent((body) => [body.max_tokens, body.max_completion_tokens]).at(-1)).toEqual([
      8192, 500,
    ]);
  });

  it("still gives away a hidden cut once it is lowered", async () => {
    const cut = [
      fragment({ index: 0, id: "c", name: "get_weather", args: "{}" }),
      ...finish("tool_calls", 48),
    ];
    const refuses = ({ max_tokens }) => max_tokens > 48 && overflow(2000, max_tokens);
    const { callsign } = await start(refuses, { reply: cut });

    const response = await callsign.create({
      input: "Hi",
      tools: [WEATHER],
      max_output_tokens: 99,
    });
    expect(response.status).toBe("incomplete");
  });

  it.each([
    ["the prompt alone is too long", overflow(3000, 5), "context_length_exceeded"],
    ["it is too low", "Invalid 'max_tokens': Expected a value >= 16, but got 5.", "invalid_prompt"],
  ])("is left alone when %s", async (_, words, code) => {
    const { callsign, sent } = await start(() => words);
    const { error } = await callsign.attempt({ input: "Hi", max_output_tokens: 5 });
    expect([error.code, sent((body) => body.max_tokens)]).toEqual([code, [5]]);
  });

  it("is the client's own when the refusal is about a higher, configured one", async () => {
    const refuses = (body) =>
      body.max_completion_tokens > 8192 &&
      "`max_completion_tokens` must be less than or equal to `8192`";
    const { callsign, sent } = await start(refuses, { body: { max_completion_tokens: 16_000 } });
    await callsign.create({ input: "Hi", max_output_tokens: 100 });
    expect(sent((body) => [body.max_tokens, body.max_completion_tokens]).at(-1)).toEqual([
      100, 100,
    ]);
  });

  it.each([
    ["auto", [300, 1]],
    ["disabled", [8, 3]],
  ])("that would leave 8 tokens gives, with truncation %s, %j", async (truncation, last) => {
    const refuses = ({ messages, max_tokens }) =>
      messages.length > 1 && max_tokens > 8 && overflow(2040, max_tokens);
    const { callsign, sent } = await start(refuses);
    await callsign.create({ input: HISTORY, max_output_tokens: 300, truncation });
    expect(sent((body) => [body.max_tokens, body.messages.length]).at(-1)).toEqual(last);
  });

  it("holds again once an old image has been dropped", async () => {
    const refuses = (body) =>
      JSON.stringify(body).includes("image_url") &&
      (body.max_tokens
        ? "This model's maximum context length is 4096 tokens. However, you requested 300 output tokens."
        : "Failed to load image");
    const { callsign, sent } = await start(refuses);
    const image = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
    await callsign.create({ input: [user([image]), ...HISTORY.slice(1)], max_output_tokens: 300 });
    expect(sent((body) => body.max_tokens)).toEqual([300, undefined, 300]);
  });

  it("holds again once the history has been truncated", async () => {
    const refuses = ({ messages, max_tokens = 0 }) =>
      messages.length > 1 &&
      `This model's maximum context length is 2048 tokens. However, you requested ${max_tokens} output tokens and your prompt contains at least 2049 input tokens.`;
    const { callsign, sent } = await start(refuses);
    await callsign.create({ input: HISTORY, max_output_tokens: 50, truncation: "auto" });

    expect(sent((body) => [body.max_tokens, body.messages.length]).at(-1)).toEqual([50, 1]);
  });
});

describe("an effort that the engine lacks", () => {
  const withEffort = (effort) => ({ input: "Hi", reasoning: { effort } });
  const effortOf = (body) => body.reasoning_effort;

  it.each([
    ["ollama", "minimal", "low"],
    ["ollama", "xhigh", "max"],
    ["groq", "max", "high"],
    ["vllm", "xhigh", "xhigh"],
  ])("on %s turns %s into %s beforehand", async (profile, wanted, given) => {
    const { callsign, sent } = await start(never, { profile });
    const { reasoning } = await callsign.create(withEffort(wanted));
    expect([reasoning.effort, sent(effortOf)]).toEqual([wanted, [given]]);
  });

  it.each([
    [
      "high",
      "Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.",
      "xhigh",
    ],
    [
      "max",
      "reasoning_effort='max' is not supported by Harmony. Supported values are: high, medium, low.",
      "high",
    ],
    ["none", "reasoning_effort: Input should be 'low', 'medium' or 'high'", "low"],
    ["low", "`reasoning_effort` must be one of `none` or `default`", undefined],
    ["high", '"llama3" does not support thinking', undefined],
  ])("turns %s, after %j, into %s", async (wanted, words, given) => {
    const { callsign, sent } = await start((body) => effortOf(body) === wanted && words);
    await callsign.create(withEffort(wanted));
    expect(sent(effortOf)).toEqual([wanted, given]);
  });

  it("is corrected twice for an Ollama model that cannot think", async () => {
    const invalid = `invalid reasoning value: 'xhigh' (must be "high", "medium", "low", "max", or "none")`;
    const { callsign, sent } = await start(
      (body) =>
        effortOf(body) && (effortOf(body) === "xhigh" ? invalid : '"m" does not support thinking'),
    );
    await callsign.create(withEffort("xhigh"));
    expect(sent(effortOf)).toEqual(["xhigh", "max", undefined]);
  });

  it("is left out on a Responses upstream that names it as the parameter", async () => {
    const refusal = { message: "Not supported with this model.", param: "reasoning.effort" };
    const { callsign, sent } = await start((body) => body.reasoning?.effort && refusal, {
      protocol: "responses",
      reply: replyOf(message()),
    });
    await callsign.create(withEffort("low"));
    expect(sent((body) => body.reasoning?.effort)).toEqual(["low", undefined]);
  });

  it.each(["deepseek", "kimi"])("none turns thinking off on %s", async (profile) => {
    const { callsign, sent } = await start(never, { profile });
    await callsign.create(withEffort("none"));
    expect(sent((body) => [effortOf(body), body.thinking])).toEqual([
      [undefined, { type: "disabled" }],
    ]);
  });
});

describe("a tier that the engine lacks", () => {
  it.each([
    ["beforehand", { profile: "groq" }, [undefined]],
    ["after a refusal", {}, ["priority", undefined]],
  ])("is left out %s, and the response does not claim it", async (_, upstream, tiers) => {
    const refuses = (body) =>
      body.service_tier && "`service_tier` must be one of `on_demand`, `flex`";
    const { callsign, sent } = await start(refuses, upstream);

    const response = await callsign.create({ input: "Hi", service_tier: "priority" });
    expect([response.service_tier, sent((body) => body.service_tier)]).toEqual(["default", tiers]);
  });
});

describe("a forced call", () => {
  const NAMED = { type: "function", function: { name: "get_weather" } };
  const incompatible = (form) => `tool_choice '${form}' is incompatible with thinking enabled`;
  const formOf = ({ tool_choice: choice }) => (typeof choice === "object" ? "specified" : choice);

  it.each([
    ["kimi", "takes a named tool", ["required"], [NAMED]],
    ["kimi", "takes only required", ["specified"], [NAMED, "required"]],
    ["kimi", "thinks", ["specified", "required"], [NAMED, "required", undefined]],
    ["deepseek", "does not think", [], ["required"]],
    ["deepseek", "thinks", ["required"], ["required", undefined]],
  ])("reaches a model of %s that %s", async (profile, _, refused, choices) => {
    const refuses = (body) => refused.includes(formOf(body)) && incompatible(formOf(body));
    const reply = callsReply(["get_weather", { city: "Paris" }]);
    const { callsign, sent } = await start(refuses, { profile, reply });
    const tool_choice = { type: "function", name: "get_weather" };

    await callsign.create({ input: "Hi", tools: [tool("other"), WEATHER], tool_choice });
    expect(sent((body) => body.tool_choice)).toEqual(choices);
  });

  it("is still demanded of a model that could not be forced", async () => {
    const { callsign } = await start(never, { forced_calls: [] });
    const { error } = await callsign.attempt({
      input: "Hi",
      tools: [WEATHER],
      tool_choice: "required",
    });
    expect(error.code).toBe("tool_choice_violated");
  });
});

describe("a format that the engine lacks", () => {
  const schema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
  const REQUEST = {
    instructions: "Be brief.",
    input: "Hi",
    text: { format: { type: "json_schema", name: "count", schema } },
  };
  const unavailable = (body) =>
    body.response_format?.type === "json_schema" && "This response_format type is unavailable now";

  it.each([
    ["deepseek", 1],
    ["default", 2],
  ])("goes into the prompt under the profile %s", async (profile, count) => {
    const { callsign, sent } = await start(unavailable, { profile, reply: textReply('{"n":1}') });
    const response = await callsign.create(REQUEST);
    const bodies = sent((body) => body);

    expect([textOf(response), response.instructions]).toEqual(['{"n":1}', "Be brief."]);
    expect(bodies).toHaveLength(count);
    expect(bodies.at(-1).response_format).toEqual({ type: "json_object" });
    expect(bodies.at(-1).messages[0].content).toMatch(/^Be brief\.\n\n.*JSON/);
    expect(bodies.at(-1).messages[0].content).toContain(JSON.stringify(schema));
  });

  it.each(['{"n":"one"}', "One.", ""])("fails the answer %j", async (answer) => {
    const { callsign } = await start(never, { profile: "deepseek", reply: textReply(answer) });
    expect((await callsign.attempt(REQUEST)).error.code).toBe("text_format_violated");
    expect((await callsign.stream(REQUEST)).response.status).toBe("failed");
  });

  it.each([
    ["Python's escapes", { type: "string", pattern: "^\\d\\-\\d$" }, "1-2", "12"],
    ["a pattern among its data", { const: { pattern: "a\\-b" } }, { pattern: "a\\-b" }, {}],
    ["a bound beside a pattern of Python's", { pattern: "(?P<a>.)", maximum: 10 }, 9, 11],
    ["a bound of draft 4", { type: "number", minimum: 0, exclusiveMinimum: true }, 0.5, 0],
    ["a pattern that does not compile", { type: "string", pattern: "(" }, "a", 1],
    ["a pattern that takes for ever", { type: "string", pattern: "^(a+)+$" }, "a", 1],
  ])("is checked though its schema has %s", async (_, value, good, bad) => {
    const slow = `${"a".repeat(40)}!`;
    const properties = { slow: value.pattern === "^(a+)+$" ? value : {}, value };
    const text = { format: { type: "json_schema", name: "a", schema: { properties } } };
    const statusOf = async (answer) => {
      const reply = textReply(JSON.stringify({ slow, value: answer }));
      const { callsign } = await start(never, { profile: "deepseek", reply });
      return (await callsign.attempt({ input: "Hi", text })).status;
    };
    expect([await statusOf(good), await statusOf(bad)]).toEqual([200, 502]);
  });

  it.each([
    [true, 502],
    [false, 200],
  ])(
    "that was loosened goes into the prompt, and with strict %s gives %i",
    async (strict, code) => {
      const digits = { type: "object", properties: { n: { type: "string", pattern: "^\\d+$" } } };
      const format = { type: "json_schema", name: "a", strict, schema: digits };
      const reply = textReply('{"n":"one"}');
      const { callsign, sent } = await start(never, { profile: "llama.cpp", reply });

      expect((await callsign.attempt({ input: "Hi", text: { format } })).status).toBe(code);
      expect(sent((body) => body.messages[0].content)[0]).toContain(JSON.stringify(digits));
    },
  );

  it.each([
    [
      "words before the answer",
      [say("Let me see."), think("Hm."), ...textReply('{"n":1}')],
      "completed",
    ],
    ["a call", callsReply(["get_weather", {}]), "completed"],
    ["a cut answer", [say('{"n'), ...finish("length")], "incomplete"],
  ])("is not held against %s", async (_, reply, expected) => {
    const { callsign } = await start(never, { profile: "deepseek", reply });
    expect((await callsign.create({ ...REQUEST, tools: [WEATHER] })).status).toBe(expected);
  });

  it("json_object becomes a schema for LM Studio", async () => {
    const { callsign, sent } = await start(never, { profile: "lmstudio", reply: textReply("{}") });
    await callsign.create({ input: "Hi", text: { format: { type: "json_object" } } });
    expect(sent((body) => body.response_format.json_schema.schema)).toEqual([{ type: "object" }]);
  });
});

describe("a tool's schema", () => {
  const withSchema = (parameters, strict) => ({
    type: "function",
    name: "find",
    parameters,
    strict,
  });
  const schemaOf = (body) => body.tools.at(-1).function.parameters;
  const CODE = { type: "object", properties: { code: { type: "string", pattern: "^\\d+$" } } };

  it.each(["llama.cpp", "ollama"])("reaches %s without lengths that cross", async (profile) => {
    const { callsign, sent } = await start(never, { profile });
    const code = { type: "string", minLength: 5, maxLength: 2 };
    const tools = [withSchema({ type: "object", properties: { code } })];
    await callsign.create({ input: "Hi", tools });

    const keywords = sent((body) => Object.keys(schemaOf(body).properties.code));
    expect(keywords).toEqual([["type", "description"]]);
  });

  it("that is empty goes as an object without properties", async () => {
    const { callsign, sent } = await start(never);
    await callsign.create({ input: "Hi", tools: [withSchema({})] });
    expect(sent(schemaOf)).toEqual([{ type: "object", properties: {} }]);
  });

  it.each([
    ["lmstudio", 1],
    ["default", 2],
  ])("gets the root that LM Studio demands, under the profile %s", async (profile, count) => {
    const refuses = (body) =>
      !schemaOf(body).properties && { message: "Invalid input", param: "tools.1" };
    const { callsign, sent } = await start(refuses, { profile });
    await callsign.create({
      input: "Hi",
      tools: [withSchema(CODE), { ...withSchema({ type: "object" }), name: "any" }],
    });

    expect(sent(schemaOf)).toHaveLength(count);
    expect(sent((body) => body.tools.map((each) => each.function.parameters)).at(-1)).toEqual([
      CODE,
      { type: "object", properties: {}, additionalProperties: true },
    ]);
  });

  it.each([
    [{ code: "42" }, undefined],
    [{ code: "x" }, "invalid_tool_call"],
  ])("that is strict still holds for %j after it was loosened", async (args, code) => {
    const refuses = (body) =>
      body.tools[0].function.strict && "Invalid grammar specification: 'triggers'";
    const { callsign } = await start(refuses, { reply: callsReply(["find", args]) });

    const reply = await callsign.attempt({ input: "Hi", tools: [withSchema(CODE, true)] });
    expect([reply.error?.code, reply.status]).toEqual([code, code ? 502 : 200]);
  });

  it.each([
    [
      "drops",
      (response) => response.writeHead(200).write(toSse([CREATED]), () => response.destroy()),
    ],
    [
      "fails without a cause",
      raw(
        toSse([
          CREATED,
          terminal([], {
            status: "failed",
            error: { code: "server_error", message: "The model failed to generate a response." },
          }),
        ]),
      ),
    ],
  ])(
    "is loosened when a Responses stream %s, and the refusal comes only unstreamed",
    async (_, fail) => {
      const item = weatherCall("Paris");
      const answer = (response, { stream, tools }) => {
        if (!tools[0].strict) return status(200, responseOf([item]))(response);
        if (!stream) return status(400, { message: "Invalid grammar specification." })(response);
        fail(response);
      };
      const upstream = { protocol: "responses" };
      const { callsign, engine } = await startWithEngine([answer], { upstream });
      engine.list();

      const { response } = await callsign.stream({
        input: "Hi",
        tools: [{ ...WEATHER, strict: true }],
      });
      expect(response.output).toMatchObject([{ arguments: item.arguments, status: "completed" }]);
      expect(
        engine.requests.map(({ body }) => [Boolean(body.stream), body.tools[0].strict]),
      ).toEqual([
        [true, true],
        [false, true],
        [false, false],
      ]);
    },
  );

  it.each([
    ["after a call whose own schema cannot be evaluated", "odd", {}, 502],
    ["but not when that call is suppressed", "find", { parallel_tool_calls: false }, 200],
  ])("that is strict holds for a second call %s", async (_, first, request, code) => {
    const odd = {
      ...withSchema({ properties: { code: { $ref: "#/nowhere" } } }, true),
      name: "odd",
    };
    const reply = callsReply([first, { code: "1" }], ["find", { code: "x" }]);
    const { callsign } = await start(never, { profile: "llama.cpp", reply });
    const tools = [odd, withSchema(CODE, true)];
    expect((await callsign.attempt({ input: "Hi", tools, ...request })).status).toBe(code);
  });

  it("that is strict still holds for a whole call before a cut one", async () => {
    const reply = [
      fragment({ index: 0, id: "a", name: "find", args: '{"code":"x"}' }),
      fragment({ index: 1, id: "b", name: "find", args: '{"co' }),
      ...finish("length"),
    ];
    const { callsign } = await start(never, { profile: "llama.cpp", reply });
    const { error } = await callsign.attempt({ input: "Hi", tools: [withSchema(CODE, true)] });
    expect(error.code).toBe("invalid_tool_call");
  });

  it.each(["If the text exceeds the context window", "Why max_tokens is too large"])(
    "is loosened, and nothing else is changed, when its refusal quotes %j",
    async (description) => {
      const refuses = (body) =>
        schemaOf(body).properties.a.not &&
        `JSON schema conversion failed:\nUnrecognized schema: ${JSON.stringify(schemaOf(body))}`;
      const { callsign, sent } = await start(refuses);
      await callsign.create({
        input: [user("One"), assistant("Two"), user("Three")],
        tools: [tool("find", { a: { description, not: { type: "null" } } })],
        truncation: "auto",
        max_output_tokens: 50,
      });
      expect(sent((body) => [body.messages.length, body.max_tokens])).toEqual([
        [3, 50],
        [3, 50],
      ]);
    },
  );

  it.each(["pattern", "maxLength", "description"])("is sent whatever its %s holds", async (key) => {
    const { callsign } = await start(never, { profile: "llama.cpp" });
    const tools = [tool("find", { a: { enum: [], [key]: { toString: 1, valueOf: 1 } } })];
    expect((await callsign.create({ input: "Hi", tools })).status).toBe("completed");
  });

  // At this length, quadratic work would outlast the test's time limit.
  it("with very many unknown keywords is loosened", async () => {
    const a = Object.fromEntries(Array.from({ length: 150_000 }, (_, at) => [`k${at}`, 1]));
    const { callsign, sent } = await start(
      (body) => schemaOf(body).properties.a.k0 && "Grammar error",
      { limits: { json_fields: 200_000 } },
    );
    await callsign.create({ input: "Hi", tools: [tool("find", { a })] });
    expect(sent(schemaOf).at(-1).properties.a).toEqual({});
  });

  it("that is refused in every form is named in the error", async () => {
    const { callsign, sent } = await start(
      () => "Tool 1 function has invalid 'parameters' schema: no",
    );
    const { status: code, error } = await callsign.attempt({
      input: "Hi",
      tools: [WEATHER, withSchema(CODE)],
    });

    expect([code, error.message]).toEqual([400, expect.stringContaining("the tool 'find'")]);
    expect(sent(schemaOf)).toHaveLength(2);
  });
});

describe("a field that the engine does not know", () => {
  it.each([
    ["stream_options", "Unrecognized request argument supplied: stream_options", {}],
    ["verbosity", 'Unknown name "verbosity": Cannot find field.', { text: { verbosity: "low" } }],
  ])("is left out if the answer is the same without %s", async (field, words, request) => {
    const { callsign, sent } = await start((body) => field in body && words);
    await callsign.create({ input: "Hi", ...request });
    expect(sent((body) => field in body)).toEqual([true, false]);
  });

  it("is stream_options, so a request with tools goes unstreamed to get its counts", async () => {
    const { callsign, sent } = await start(
      (body) => body.stream_options && "Unknown: stream_options",
    );
    await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect(sent((body) => body.stream)).toEqual([true, false]);
  });

  it("is left out of `text` for a Responses upstream", async () => {
    const refuses = (body) => body.text.verbosity && "Unsupported parameter: 'text.verbosity'";
    const { callsign, sent } = await start(refuses, {
      protocol: "responses",
      reply: replyOf(message()),
    });
    await callsign.create({ input: "Hi", text: { verbosity: "low" } });
    expect(sent((body) => body.text)).toEqual([{ verbosity: "low" }, {}]);
  });

  it("stays a refusal if it would change the answer", async () => {
    const { callsign } = await start((body) => body.top_k && "Unknown parameter: 'top_k'.");
    expect((await callsign.attempt({ input: "Hi", top_k: 3 })).status).toBe(400);
  });

  it("is renamed as the refusal says", async () => {
    const words =
      "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    const { callsign, sent } = await start((body) => body.max_tokens && words);
    await callsign.create({ input: "Hi", max_output_tokens: 9 });
    expect(sent((body) => body.max_completion_tokens)).toEqual([undefined, 9]);
  });

  it("is not sent to Gemini", async () => {
    const { callsign, sent } = await start(never, { profile: "gemini" });
    await callsign.create({ input: "Hi", seed: 1, frequency_penalty: 1, top_p: 0.5 });
    expect(sent((body) => [body.seed, body.frequency_penalty, body.top_p])).toEqual([
      [undefined, undefined, 0.5],
    ]);
  });

  it("is tried without only once, however the engine goes on", async () => {
    const { callsign, sent } = await start(() => "Unknown parameter: 'stream_options'.");
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(400);
    expect(sent(() => 1)).toHaveLength(2);
  });
});

describe("a file", () => {
  const TEXT = "Größe,é\n```\n";
  const SHOWN = `The file "a.csv":\n\`\`\`\`\n${TEXT}\n\`\`\`\``;
  const file = (bytes, prefix = "data:text/plain;base64,", filename = "a.csv") => ({
    type: "input_file",
    filename,
    file_data: prefix + Buffer.from(bytes).toString("base64"),
  });
  const lastContent = (body) => body.messages.at(-1).content;

  it.each([
    ["UTF-8", file(TEXT)],
    ["UTF-8 with a byte order mark", file(`\ufeff${TEXT}`)],
    ["UTF-16", file(Buffer.from(`\ufeff${TEXT}`, "utf16le"))],
    ["bare base64", file(TEXT, "")],
    ["a CSV that Windows calls Excel's", file(TEXT, "data:application/vnd.ms-excel;base64,")],
    ["a URL without base64", file("", `data:text/csv,${encodeURIComponent(TEXT)}`)],
  ])("in %s is sent as its text", async (_, part) => {
    const { callsign, sent } = await start(never);
    const response = await callsign.create({ input: [user([part])] });

    expect(sent(lastContent)).toEqual([SHOWN]);
    const { data } = await callsign.get(`/v1/responses/${response.id}/input_items`);
    expect(data[0].content).toEqual([part]);
  });

  it("from a tool is sent as its text", async () => {
    const { callsign, sent } = await start(never);
    await callsign.create({ input: [user("Hi"), call("c"), output("c", [file(TEXT)])] });
    expect(sent(lastContent)).toEqual([SHOWN]);
  });

  it("in an encoding that cannot be told stays a file for a Responses upstream", async () => {
    const { callsign, sent } = await start(never, {
      protocol: "responses",
      reply: replyOf(message()),
    });
    const part = file(Buffer.from(TEXT, "latin1"));
    await callsign.create({ input: [user([part])] });
    expect(sent((body) => body.input[0].content)).toEqual([[part]]);
  });

  it("in an encoding that cannot be told is refused by name", async () => {
    const { callsign } = await start(never);
    const { error } = await callsign.attempt({
      input: [user([file(Buffer.from(TEXT, "latin1"))])],
    });
    expect(error.message).toMatch(/'a\.csv'.*Save it as UTF-8/);
  });

  it.each([
    ["default", "input_text"],
    ["openai", "input_file"],
  ])("reaches a Responses upstream of the profile %s as %s", async (profile, type) => {
    const upstream = { profile, protocol: "responses", reply: replyOf(message()) };
    const { callsign, sent } = await start(never, upstream);
    await callsign.create({ input: [user([file(TEXT)])] });
    expect(sent((body) => body.input[0].content[0].type)).toEqual([type]);
  });

  it("that is a PDF stays a file, and is a document_url for Mistral", async () => {
    const pdf = file("%PDF-1.4", "data:application/pdf;base64,", "a.pdf");
    const [plain, mistral] = [await start(never), await start(never, { profile: "mistral" })];
    for (const { callsign } of [plain, mistral]) await callsign.create({ input: [user([pdf])] });

    expect(plain.sent(lastContent)[0][0].type).toBe("file");
    expect(mistral.sent(lastContent)).toEqual([
      [{ type: "document_url", document_url: pdf.file_data, document_name: "a.pdf" }],
    ]);
  });
});
