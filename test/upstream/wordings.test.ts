import { describe, expect, it } from "vitest";
import * as patterns from "../../src/backends/failures/patterns.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { inTurn, metricOf, startFleet } from "../support/fleet.ts";
import { assistant, textOf, user } from "../support/items.ts";

const complaint = (message, rest = {}) => ({ error: { message, ...rest } });

/** Those of vLLM, SGLang, llama.cpp and Ollama are their own. The others are from public reports. */
const MESSAGES = {
  OVERFLOW: {
    openai: "Your input exceeds the context window of this model.",
    vllm: "max_tokens must be at least 1, got 0. (parameter=max_tokens, value=0)",
    sglang: "Input length (1109 tokens) exceeds the maximum allowed length (1018 tokens).",
    llamacpp: "Context size has been exceeded.",
    ollama: "prompt too long; exceeded max context length by 12 tokens",
    lmstudio:
      "The number of tokens to keep from the initial prompt is greater than the context length",
    anthropic: "prompt is too long: 213462 tokens > 200000 maximum",
    gemini:
      "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    xai: "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    groq: "Please reduce the length of the messages or completion.",
    kimi: "Invalid request: Your request exceeded model token limit: 262144",
    copilot: "prompt token count of 131835 exceeds the limit of 128000",
    alibaba:
      "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]",
    openrouter: "Input length 131393 exceeds the maximum allowed input length of 131040 tokens.",
    tgi: "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000",
    minimax: "invalid params, context window exceeds limit",
    together: "The input (9000 tokens) is longer than the model's context length (4096 tokens).",
  },
  REJECTED_STATE: {
    openai: "The encrypted content for item rs_1 could not be verified.",
    gemini: "Corrupted thought signature.",
    anthropic: "messages.1.content.0: Invalid `signature` in `thinking` block",
  },
  REJECTED_MEDIA: {
    openai: "Invalid content type. image_url is only supported by certain models.",
    vllm: "Unsupported chat content part type: 'file'. Supported types: audio_embeds, audio_url.",
    sglang: "Model only supports text input; received unsupported content type 'image_url'.",
    llamacpp: "'input_file' is not supported by llamacpp at this moment",
    ollama: "file inputs are not currently supported",
    lmstudio: "Model does not support images. Please use a model that does.",
    deepseek: "messages[1]: unknown variant `image_url`, expected `text` at line 1 column 90",
    openrouter: "No endpoints found that support image input",
    groq: "Too many images provided. This model supports up to 5 images",
    anthropic:
      "messages.0.content.0.image.source.base64: image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes",
    siliconflow: "The model is not a VLM (Vision Language Model). Please use text-only prompts.",
    gemini: "Provided image is not valid.",
  },
  REJECTED_SCHEMA: {
    openai: "Invalid schema for function 'f': In context=(), 'oneOf' is not permitted.",
    vllm: "Invalid grammar specification: 'triggers'",
    sglang: "Tool 0 function has invalid 'parameters' schema: True is not of type 'number'",
    llamacpp:
      "Automatic parser generation failed: JSON schema conversion failed:\nUnsupported ref: #",
    ollama: "invalid JSON schema in format",
    lmstudio: '[{"code": "invalid_union_discriminator", "path": [15, "function", "parameters"]}]',
    gemini:
      "Unknown name \"const\" at 'tools[0].function_declarations[2].parameters.properties[0]'",
    anthropic:
      "tools.0.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level",
    kimi: "tools.function.parameters is not a valid moonshot flavored json schema",
  },
  REFUSED_WITH_500: {
    sglang: "Failed to compile json grammar: string format 'file-path' is not implemented",
    llamacpp: "Jinja Exception: Conversation roles must alternate",
    ollama: "invalid JSON schema in format",
  },
  QUEUE_FULL: { sglang: "The request queue is full." },
};

describe.each(Object.entries(MESSAGES))("the wordings of %s", (kind, messages) => {
  const wordings = new Map(Object.entries(patterns)).get(kind);

  it("each match their own provider's message", () => {
    expect(Object.keys(wordings)).toEqual(Object.keys(messages));
    for (const [provider, text] of Object.entries(messages)) {
      expect(text).toMatch(wordings[provider]);
    }
  });

  it("do not match a model that is not ready", () => {
    const text = "Model is not available: still provisioning";
    expect(patterns.matchesAny(wordings, text)).toBe(false);
  });
});

it.each([
  ["OVERFLOW", "The engine prompt length 1024 exceeds the max_model_len 1024."],
  ["REJECTED_SCHEMA", "Invalid JSON grammar specification."],
  ["REJECTED_SCHEMA", "Invalid structural tag specification."],
  ["REJECTED_SCHEMA", "Invalid structured_outputs structural_tag specification."],
])("vLLM also words %s as %j", (kind, text) => {
  expect(text).toMatch(new Map(Object.entries(patterns)).get(kind).vllm);
});

it("Ollama's Responses route has its own words for a refused schema", () => {
  const text = "json: cannot unmarshal bool into Go struct field ToolFunctionParameters.properties";
  expect(text).toMatch(patterns.REJECTED_SCHEMA.ollama);
});

it.each([
  ...Object.values(MESSAGES.REJECTED_MEDIA),
  "Content type 'image_url' is not supported by selected model.",
  "Images are not supported for this model",
  "Unsupported image at https://example.com/verbosity.png",
])("an old image is dropped after %j", async (message) => {
  const { callsign } = await startWithEngine([status(400, complaint(message)), textReply()]);
  const image = { type: "input_image", image_url: "data:image/png;base64,AAAA" };
  await callsign.create({ input: [user([image]), assistant("A cat."), user("And?")] });
  expect(await callsign.repairs()).toEqual({ media_rejected: 1 });
});

describe("an overflow", () => {
  it.each(Object.entries(MESSAGES.OVERFLOW))("is seen in the words of %s", async (_, message) => {
    const { callsign } = await startWithEngine([status(400, complaint(message))]);
    expect((await callsign.attempt({ input: "Hi" })).error.code).toBe("context_length_exceeded");
  });

  const cause = complaint(MESSAGES.OVERFLOW.anthropic);

  it.each([
    ["JSON in a string", JSON.stringify(cause)],
    ["an object", cause],
    ["text", cause.error.message],
  ])("is seen where OpenRouter passes it on as %s", async (_, raw) => {
    const body = complaint("Provider returned error", { code: 400, metadata: { raw } });
    const { callsign } = await startWithEngine([status(400, body)]);

    expect((await callsign.attempt({ input: "Hi" })).error).toMatchObject({
      code: "context_length_exceeded",
      message: expect.stringContaining("Provider returned error: prompt is too long: 213462"),
    });
  });
});

describe("a status", () => {
  const CASES = [
    [503, complaint("Model is not available: still provisioning"), "failed", 502],
    [
      503,
      complaint("The image service does not support this context length: exceeded"),
      "failed",
      502,
    ],
    [529, complaint("Overloaded"), "failed", 502],
    [503, complaint("The request queue is full."), "busy", 429],
    [498, complaint("Flex tier capacity exceeded", { code: "capacity_exceeded" }), "busy", 429],
    [
      413,
      complaint("Request too large for model", { code: "rate_limit_exceeded" }),
      "too_large",
      400,
    ],
    [402, complaint("Insufficient Balance"), "unpaid", 429],
  ];

  it.each(CASES)("of %i with %j fails over, as %s", async (code, body, trouble) => {
    const [first, second] = [await startEngine(status(code, body)), await startEngine(textReply())];
    const upstreams = [first, second].map(({ url }, at) => ({
      name: `u${at}`,
      urls: [url],
      models: ["test-model"],
    }));
    const callsign = await startCallsign({ upstreams });

    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Sunny.");
    expect(await metricOf(callsign, "callsign_worker_failures_total", `"${trouble}"`)).toBe(1);
  });

  it.each(CASES)(
    "of %i with %j, being %s, reaches a client as %i",
    async (code, body, _, given) => {
      const { callsign } = await startWithEngine([status(code, body)], {
        failover: { retries: 0 },
      });
      expect((await callsign.attempt({ input: "Hi" })).status).toBe(given);
    },
  );

  it("of 402 is not asked for twice, and has the code that stops OpenAI's clients", async () => {
    const { callsign, engine } = await startWithEngine([status(402, complaint("No credit"))]);
    const { error } = await callsign.attempt({ input: "Hi" });
    expect([error.code, engine.requests.length]).toEqual(["insufficient_quota", 1]);
  });
});

describe("retry-after-ms", () => {
  const busy = (ms) => status(429, "", { "retry-after-ms": ms });

  it("is waited for", async () => {
    const { callsign, workers } = await startFleet(1);
    workers[0].answer = inTurn(busy("400"), textReply());
    await callsign.create({ input: "Hi" });

    const [first, second] = workers[0].posts;
    expect(second.at - first.at).toBeGreaterThanOrEqual(400);
  });

  it("reaches the client in whole seconds when it is too long to wait for", async () => {
    const { callsign, engine } = await startWithEngine([busy("60500")]);
    const { headers } = await callsign.attempt({ input: "Hi" });
    expect([headers.get("retry-after"), engine.requests.length]).toEqual(["61", 1]);
  });
});
