import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { formatPath } from "../../src/protocol/parse.ts";
import { startWithEngine } from "../support/callsign.ts";
import { finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { assistant, call, callsOf, output, user, WEATHER } from "../support/items.ts";

async function render(upstream, request) {
  const { callsign, engine } = await startWithEngine([textReply()], { upstream });
  await callsign.create({ input: "Hi", ...request });
  return engine.lastBody;
}

const OPTIONS = {
  top_k: 40,
  min_p: 0.1,
  seed: 7,
  stop: ["END"],
  repetition_penalty: 1.1,
  chat_template_kwargs: { enable_thinking: false },
};

describe("a profile's fields", () => {
  it.each(["default", "vllm", "sglang"])("let every engine option reach %s", async (profile) => {
    expect(await render({ profile }, OPTIONS)).toMatchObject(OPTIONS);
  });

  it.each([
    ["openai", { max_output_tokens: 9 }, { max_completion_tokens: 9 }],
    ["azure", { max_output_tokens: 9, user: "u" }, { max_completion_tokens: 9, user: "u" }],
    ["kimi", { max_output_tokens: 9 }, { max_completion_tokens: 9 }],
    ["groq", { max_output_tokens: 9 }, { max_completion_tokens: 9 }],
    ["ollama", { max_output_tokens: 9, prompt_cache_key: "k" }, { max_tokens: 9 }],
    ["llama.cpp", { repetition_penalty: 2 }, { repeat_penalty: 2 }],
    ["lmstudio", { repetition_penalty: 2 }, { repeat_penalty: 2 }],
    ["mistral", { seed: 7, text: { verbosity: "low" } }, { random_seed: 7 }],
    ["openrouter", { prompt_cache_key: "k" }, { prompt_cache_key: "k" }],
    ["gemini", { text: { verbosity: "low" } }, {}],
    ["xai", { text: { verbosity: "low" } }, {}],
  ])("of %s turn %j into %j", async (profile, request, expected) => {
    const body = await render({ profile }, request);
    const { model: _model, messages: _messages, stream: _stream, ...rest } = body;
    expect({ ...rest, stream_options: undefined }).toEqual(expected);
  });

  it.each([
    ["ollama", { top_k: 40 }, "top_k"],
    ["openai", { chat_template_kwargs: {} }, "chat_template_kwargs"],
    ["groq", { top_logprobs: 2 }, "top_logprobs"],
  ])("of %s refuse %j, which would be lost", async (profile, request, param) => {
    const { callsign, engine } = await startWithEngine([], { upstream: { profile } });
    const { status: code, error } = await callsign.attempt({
      input: "Hi",
      stream: true,
      ...request,
    });
    expect([code, error.param, engine.requests]).toEqual([400, param, []]);
  });

  it("can each be overridden, which leaves the others", async () => {
    const upstream = { profile: "mistral", fields: { top_k: "send", max_tokens: "n_predict" } };
    expect(await render(upstream, { top_k: 1, seed: 2, max_output_tokens: 3 })).toMatchObject({
      top_k: 1,
      random_seed: 2,
      n_predict: 3,
    });
  });
});

describe("an upstream's extras", () => {
  const upstream = {
    profile: "azure",
    api_key: "azure-key",
    headers: { "X-Team": "Token team-secret-1" },
    query: { "api-version": "preview", code: "query/secret&2" },
    body: { seed: 1, top_p: 0.5, moderation_extra: { a: null } },
  };

  it("go with every request, under the client's own options", async () => {
    const { callsign, engine } = await startWithEngine([textReply()], { upstream });
    await callsign.create({ input: "Hi", seed: 2 });

    expect(engine.requests[0].headers).not.toHaveProperty("authorization");
    expect(engine.requests[0]).toMatchObject({
      url: "/v1/chat/completions?api-version=preview&code=query%2Fsecret%262",
      headers: { "api-key": "azure-key", "x-team": "Token team-secret-1" },
      body: { seed: 2, top_p: 0.5, moderation_extra: { a: null } },
    });
  });

  it("never show in an error or the log", async () => {
    const echo = status(400, "Bad team-secret-1, query/secret&2, query%2Fsecret%262");
    const { callsign } = await startWithEngine([echo], { upstream });
    const { text } = await callsign.attempt({ input: "Hi" });
    expect(text + JSON.stringify(callsign.logs)).not.toContain("secret");
  });
});

describe("an upstream's settings", () => {
  const parse = (upstream) => parseSettings({ upstreams: [upstream] }, formatPath).upstreams[0];

  it.each([
    ["https://api.openai.com", "openai"],
    ["https://mine.openai.azure.com/openai/v1", "azure"],
    ["https://openrouter.ai/api/v1", "openrouter"],
    ["https://api.deepseek.com", "deepseek"],
    ["https://generativelanguage.googleapis.com/v1beta/openai", "gemini"],
    ["https://api.mistral.ai", "mistral"],
    ["https://api.moonshot.ai", "kimi"],
    ["https://api.groq.com/openai/v1", "groq"],
    ["https://api.x.ai", "xai"],
    ["https://api.openai.com.example.invalid", "default"],
  ])("give %s the profile %s, unless one is named", (url, name) => {
    expect(parse({ urls: [url] }).profileName).toBe(name);
    expect(parse({ urls: [url], profile: "vllm" }).profileName).toBe("vllm");
  });

  it.each([
    [{ profile: "lamacpp" }, "The nearest is 'llama.cpp'"],
    [{ think_tag: "off" }, "The nearest is 'think_tags'"],
    [{ headers: { "Content-Length": "1" } }, "upstreams[0].headers"],
    [{ headers: { a: "x\r\nb: y" } }, "upstreams[0].headers.a"],
    [{ body: { n: 2 } }, "Callsign's to set"],
  ])("refuse %j", (settings, words) => {
    expect(() => parse({ urls: ["http://127.0.0.1:1"], ...settings })).toThrow(words);
  });
});

describe("a profile's call ids", () => {
  const idsIn = ({ messages }) => ({
    calls: messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
    results: messages.flatMap(({ tool_call_id }) => tool_call_id ?? []),
  });
  const foreign = [
    user("Hi"),
    call("call_abc123"),
    call("abcdefghi"),
    output("abcdefghi"),
    output("call_abc123"),
  ];

  it("are nine letters or digits for Mistral", async () => {
    const { calls, results } = idsIn(await render({ profile: "mistral" }, { input: foreign }));
    expect(calls).toEqual([expect.stringMatching(/^[a-zA-Z0-9]{9}$/), "abcdefghi"]);
    expect(results).toEqual(calls);
  });

  it("are numbered for Kimi", async () => {
    const { calls, results } = idsIn(await render({ profile: "kimi" }, { input: foreign }));
    expect(calls).toEqual(["functions.get_weather:0", "functions.get_weather:1"]);
    expect(results).toEqual(calls);
  });

  it("are Kimi's own where it issued them, though it repeats them and the client keeps none", async () => {
    const id = "functions.get_weather:5";
    const answer = [fragment({ index: 0, id, name: "get_weather", args: "{}" }), ...finish()];
    const { callsign, engine } = await startWithEngine([answer], { upstream: { profile: "kimi" } });

    const input = [user("Hi")];
    for (let turn = 0; turn < 3; turn++) {
      const response = await callsign.create({ input, store: false, tools: [WEATHER] });
      input.push(...response.output, output(callsOf(response)[0].call_id));
    }
    expect(idsIn(engine.lastBody)).toEqual({ calls: [id, id], results: [id, id] });
    expect(new Set(input.flatMap(({ call_id }) => call_id ?? [])).size).toBe(3);
  });
});

describe("a profile's reasoning", () => {
  const thought = (text) => ({
    type: "reasoning",
    summary: [],
    content: [{ type: "reasoning_text", text }],
  });
  const input = [
    [user("Hi"), thought("chat"), assistant("Hello")],
    [
      user("Paris?"),
      thought("old call"),
      call("a"),
      output("a"),
      thought("old answer"),
      assistant("Sun"),
    ],
    [user("Rome?"), thought("loop"), call("b"), output("b")],
  ].flat();
  const replayed = ({ messages }) => messages.flatMap((each) => each.reasoning_content ?? []);

  it.each([
    ["none", []],
    ["loop", ["loop"]],
    ["tool_turns", ["old call", "old answer", "loop"]],
    ["all", ["chat", "old call", "old answer", "loop"]],
  ])("goes back for the turns that '%s' names", async (reasoning_replay, texts) => {
    expect(replayed(await render({ reasoning_replay }, { input }))).toEqual(texts);
  });

  it("goes back for all turns to DeepSeek, and when the client asks for that", async () => {
    expect(replayed(await render({ profile: "deepseek" }, { input }))).toHaveLength(4);
    expect(replayed(await render({}, { input, reasoning: { context: "all_turns" } }))).toHaveLength(
      4,
    );
  });

  it.each([
    ["ollama", { reasoning: "loop" }],
    ["llama.cpp", { reasoning_content: "loop" }],
    ["mistral", { content: [{ type: "thinking", thinking: [{ type: "text", text: "loop" }] }] }],
  ])("goes to %s as %j", async (profile, fields) => {
    const { tool_calls: _calls, ...message } = (await render({ profile }, { input })).messages.at(
      -2,
    );
    expect(message).toEqual({ role: "assistant", content: null, ...fields });
  });

  it("goes back to Mistral with its signature", async () => {
    const part = { type: "thinking", thinking: [{ type: "text", text: "hm" }], signature: "S" };
    const upstream = { profile: "mistral" };
    const { callsign, engine } = await startWithEngine([[say([part]), ...textReply("Yes")]], {
      upstream,
    });
    const { id } = await callsign.create({ input: "Hi" });

    await callsign.create({ previous_response_id: id, input: "More" });
    expect(engine.lastBody.messages[1].content).toEqual([part, { type: "text", text: "Yes" }]);
  });

  it("is filled in for another model's calls, where the upstream demands some", async () => {
    const turn = { input: [user("Hi"), call("a"), call("b"), output("a"), output("b")] };
    const [, toDeepSeek] = (await render({ profile: "deepseek" }, turn)).messages;
    const [, toGemini] = (await render({ profile: "gemini" }, turn)).messages;

    expect(toDeepSeek.reasoning_content).toBe("");
    expect(toGemini.tool_calls.map((each) => each.extra_content)).toEqual([
      { google: { thought_signature: "skip_thought_signature_validator" } },
      undefined,
    ]);
  });
});

describe("a profile's role rules", () => {
  it.each([
    ["default", "assistant"],
    ["llama.cpp", "user"],
    ["mistral", "user"],
  ])("of %s end a history that broke off in mid-answer with the %s", async (profile, role) => {
    const { messages } = await render(
      { profile },
      { input: [user("Hi"), assistant("Let me look.")] },
    );
    expect(messages.at(-1).role).toBe(role);
  });

  const developer = (content) => ({ role: "developer", content });
  const input = [
    developer("S"),
    user("1"),
    user("2"),
    call("a"),
    output("a"),
    developer("D"),
    user("3"),
  ];
  const outline = ({ messages }) => messages.map(({ role, content }) => `${role}:${content ?? ""}`);
  const LOOP = ["assistant:", "tool:sunny"];

  it.each([
    [{}, ["system:S", "user:1", "user:2", ...LOOP, "user:D", "user:3"]],
    [{ profile: "openai" }, ["system:S", "user:1", "user:2", ...LOOP, "system:D", "user:3"]],
    [{ late_system: "hoist" }, ["system:S\n\nD", "user:1", "user:2", ...LOOP, "user:3"]],
    [{ profile: "vllm" }, ["system:S", "user:1\n\n2", ...LOOP, "user:D\n\n3"]],
    [
      { profile: "mistral" },
      [
        "system:S",
        "user:1",
        "user:2",
        ...LOOP,
        "assistant:I have the results.",
        "user:D",
        "user:3",
      ],
    ],
  ])("%j give %j", async (upstream, expected) => {
    expect(outline(await render(upstream, { input }))).toEqual(expected);
  });
});

describe("a message that has only calls", () => {
  it.each([
    ["sglang", ""],
    ["default", null],
  ])("has with the profile %s the content %j", async (profile, content) => {
    const input = [user("Hi"), call("a"), output("a", "Sunny")];
    expect((await render({ profile }, { input })).messages[1].content).toBe(content);
  });
});
