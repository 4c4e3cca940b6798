import { describe, expect, it } from "vitest";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { formatPath } from "../../src/protocol/parse.ts";
import { startWithEngine } from "../support/callsign.ts";
import { describeWithCorpus, readCorpus } from "../support/corpus.ts";
import { raw, status } from "../support/engine.ts";
import { assistant, call, output, signaturesOf, textOf, user, WEATHER } from "../support/items.ts";
import { callTo, final, harmonyTokenizer, preamble } from "../support/tokens/harmony.ts";
import { pauseAfter } from "../support/tokens/scripts.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const HELLO = final("Hello there.");
const IMAGE = [{ type: "input_image", image_url: "data:image/png;base64,AAAA" }];

describe("a token-level upstream", () => {
  it.each([
    ["top_logprobs", { top_logprobs: 2 }],
    ["moderation", { moderation: {} }],
    ["input", { input: [user(IMAGE)] }],
    ["stop", { stop: Array(17).fill("x") }],
    ["stop", { stop: "x".repeat(257) }],
  ])("refuses what it cannot honour in '%s'", async (param, fields) => {
    const { callsign, engine } = await startWithTokens([HELLO]);
    const { error } = await callsign.attempt({ input: "Hi", ...fields });
    expect([error.code, error.param, engine.generations]).toEqual([
      "unsupported_parameter",
      param,
      [],
    ]);
  });

  it("shows a notice for an image that the client cannot take back", async () => {
    const { callsign, engine } = await startWithTokens([HELLO]);
    await callsign.create({
      input: [user(IMAGE), assistant("A cat."), call("a"), output("a", IMAGE)],
    });

    expect(engine.promptText.match(/An image or a file is left out/g)).toHaveLength(2);
    expect(await callsign.repairs()).toEqual({ media_rejected: 1 });
  });

  it("serves custom tools, as every backend does", async () => {
    const { callsign } = await startWithTokens([callTo("run", '{"input":"ls -l"}')]);
    const { response } = await callsign.stream({
      input: "Hi",
      tools: [{ type: "custom", name: "run" }],
    });
    expect(response.output).toMatchObject([{ type: "custom_tool_call", input: "ls -l" }]);
  });

  it("encodes half a character as a replacement", async () => {
    const { callsign, engine } = await startWithTokens([HELLO]);
    await callsign.create({ input: "cut \ud83c" });
    expect(engine.promptText).toContain("cut \ufffd<|end|>");
  });

  it("tells apart messages that differ in one character, or only in their role", async () => {
    const { callsign, engine } = await startWithTokens([HELLO]);
    const [yes, no] = ["y", "n"].map((letter) => `${"a ".repeat(50)}${letter}${" b".repeat(500)}`);
    await callsign.create({ input: yes });

    await callsign.create({ input: no });
    expect(engine.promptText).toContain(`user<|message|>${no}`);
    await callsign.create({ input: [user(yes), assistant(yes), user(no)] });
    expect(engine.promptText).toContain(`user<|message|>${yes}`);
    expect(engine.promptText).toContain(`final<|message|>${yes}`);
  });

  it("counts the messages that it has encoded before against the window", async () => {
    const { callsign } = await startWithTokens([HELLO], { upstream: { context_window: 300 } });
    const said = user("word ".repeat(150));
    await callsign.create({ input: [said] });

    const { error } = await callsign.attempt({ input: [said, assistant("Yes?"), said] });
    expect(error.code).toBe("context_length_exceeded");
  });

  it("takes the configured window over the engine's", async () => {
    const { callsign } = await startWithTokens([HELLO], { upstream: { context_window: 80 } });
    const { error } = await callsign.attempt({ input: "word ".repeat(80) });
    expect(error.message).toContain("80 tokens");
  });

  it.each([
    ["words", "word ".repeat(5_000_000)],
    ["one word", "a".repeat(25_000_000)],
  ])(
    "refuses 25 MB of %s without encoding it all, while another stream goes on",
    async (_, input) => {
      const pause = pauseAfter(4);
      const { callsign, engine } = await startWithTokens([{ says: HELLO, pause }], {
        model: { window: 20_000 },
      });
      const stream = await callsign.open({ input: "Hi" });

      const refused = callsign.attempt({ input, store: false });
      pause.release();
      expect(textOf(await stream.end())).toBe("Hello there.");
      expect((await refused).error.code).toBe("context_length_exceeded");
      expect(engine.generations).toHaveLength(1);
    },
  );

  it("holds a reply to the limit on its items", async () => {
    const { callsign } = await startWithTokens([preamble("Wait.").repeat(4)], {
      limits: { upstream_reply_items: 3 },
    });
    const { response } = await callsign.stream({ input: "Hi" });
    expect(response.error.message).toContain("limits.upstream_reply_items");
  });

  it("fails on a token that the tokenizer does not have", async () => {
    const { callsign } = await startWithTokens([[250_000]]);
    const { response } = await callsign.stream({ input: "Hi" });
    expect(response.error.message).toContain("sent token 250000");
  });

  it("asks for a tokenizer when the model is not gpt-oss, unless the format is set", async () => {
    const model = { name: "fine-tune" };
    const unset = await startWithTokens([HELLO], { model });
    expect((await unset.callsign.attempt({ input: "Hi" })).error.message).toContain("'tokenizer'");

    const set = await startWithTokens([HELLO], { model, upstream: { format: "harmony" } });
    expect(textOf(await set.callsign.create({ input: "Hi" }))).toBe("Hello there.");
  });
});

/** An engine that tells nothing of itself, and answers each generation as given. */
function startBare(protocol, answer) {
  const route = (response, body) => (body ? answer : status(404, {}))(response);
  return startWithEngine([route], { upstream: { protocol, format: "harmony" } });
}
const sse = (...frames) => raw(...frames.map((frame) => `data: ${JSON.stringify(frame)}\n\n`));

describe("an engine's odd stream", () => {
  it("from SGLang may begin with ids of the prompt", async () => {
    const ids = harmonyTokenizer.encode(HELLO);
    const meta_info = { completion_tokens: ids.length, finish_reason: { type: "stop" } };
    const { callsign } = await startBare(
      "sglang-generate",
      sse({ output_ids: [200_006, 173_781, ...ids], meta_info }),
    );

    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Hello there.");
    expect(await callsign.repairs()).toEqual({});
  });

  it.each([
    [
      "sglang-generate",
      { output_ids: [1], meta_info: { completion_tokens: 2 } },
      "left tokens out",
    ],
    ["sglang-generate", { text: "Hi", meta_info: { completion_tokens: 1 } }, "'output_ids'"],
    ["vllm-completions", { choices: [{ text: "Hi" }] }, "return_token_ids"],
    ["llamacpp-completion", { choices: [] }, "Check its protocol"],
  ])("from %s is a failure that names its cause (%#)", async (protocol, frame, cause) => {
    const { callsign } = await startBare(protocol, sse(frame));
    expect((await callsign.attempt({ input: "Hi" })).error.message).toContain(cause);
  });
});

describeWithCorpus("a recording of llama-server", () => {
  async function replay(name) {
    const { callsign } = await startBare(
      "llamacpp-completion",
      raw(readCorpus(`engines/llama-server/completion-harmony-${name}.sse`)),
    );
    return (await callsign.stream({ input: "Hi", tools: [WEATHER] })).response;
  }

  it.each(["text", "after-tool"])("gives the whole answer of '%s'", async (name) => {
    expect(textOf(await replay(name))).toBe("It is sunny 🌞.");
  });

  it("gives its call", async () => {
    expect(signaturesOf(await replay("tool"))).toEqual(['get_weather({"city":"Paris"})']);
  });

  it("gives its cut", async () => {
    expect((await replay("length")).status).toBe("incomplete");
  });
});

describe("the settings of a token-level upstream", () => {
  const parse = (upstream) => parseSettings({ upstreams: [upstream] }, formatPath).upstreams[0];

  it.each([
    ["sglang-generate", "http://h:1", "http://h:1/"],
    ["sglang-generate", "http://h:1/v1/", "http://h:1/"],
    ["sglang-generate", "http://h:1/pool/generate", "http://h:1/pool"],
    ["llamacpp-completion", "http://h:1/completion", "http://h:1/"],
    ["vllm-completions", "http://h:1", "http://h:1/v1"],
    ["vllm-completions", "http://h:1/v1/completions", "http://h:1/v1"],
    ["sglang-grpc", "grpc://h:1/", "grpc://h:1"],
  ])("find the root for %s in %s", (protocol, url, root) => {
    expect(String(parse({ protocol, urls: [url] }).urls[0])).toBe(root);
  });

  it.each([
    [{ format: "harmony" }, "upstreams[0].format: this needs one of the protocols"],
    [{ urls: ["grpc://h:1"], protocol: "chat" }, "upstreams[0].protocol: a grpc:// URL"],
    [{ protocol: "sglang-generate", format: "template" }, "needs the model's folder"],
    [{ protocol: "sglang-grpc", format: "harmony", tool_parser: "hermes" }, "harmony takes none"],
    [{ protocol: "sglang-grpc", tool_parser: "hermess" }, "'hermes'"],
  ])("refuse %j", (settings, message) => {
    expect(() => parse({ urls: ["http://h:1"], ...settings })).toThrow(message);
  });
});
