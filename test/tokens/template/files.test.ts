import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { call, output, textOf, user, WEATHER } from "../../support/items.ts";
import {
  folderOf,
  smallModelFiles,
  smallTokenizer,
  startSmallModel,
} from "../../support/tokens/small-model.ts";

const JINJA = "{% if true %}\nünï\n{% endif %}\n{{ bos_token }}";
const RENDERED = "ünï\n<s>";
const FROM_WINDOWS = `\ufeff${JINJA.replaceAll("\n", "\r\n")}`;
const TOKENIZER = smallTokenizer().file;

const holding = (chat_template) => JSON.stringify({ chat_template });
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const tokenizerWith = (changes) => ({
  "tokenizer.json": JSON.stringify({ ...TOKENIZER, ...changes }),
});

async function promptOf(options, request) {
  // The scripted reply's tokens mean nothing to a tokenizer that a test has replaced.
  const upstream = { accept_empty_reply: true, ...options?.upstream };
  const { callsign, engine } = await startSmallModel(["Yes."], { ...options, upstream });
  await callsign.create({ input: "Hi", ...request });
  return engine.promptText;
}

describe("a model's folder", () => {
  it.each([
    ["chat_template.jinja", { "chat_template.jinja": JINJA, "chat_template.json": holding("no") }],
    ["chat_template.json", { "chat_template.json": holding(JINJA) }],
    ["a named template", smallModelFiles([{ name: "default", template: JINJA }])],
    ["a BOM and CRLF", { "chat_template.jinja": FROM_WINDOWS }],
    ["a BOM before JSON", { "chat_template.json": `\ufeff${holding(JINJA)}` }],
    [
      "UTF-16",
      { "chat_template.jinja": utf16(JINJA), "tokenizer.json": utf16(JSON.stringify(TOKENIZER)) },
    ],
    [
      "special_tokens_map.json",
      { "tokenizer_config.json": holding(JINJA), "special_tokens_map.json": '{"bos_token":"<s>"}' },
    ],
  ])("may have %s", async (_, files) => {
    expect(await promptOf({ files })).toBe(RENDERED);
  });

  it.each([
    ["no tools", {}, "plain"],
    ["tools", { tools: [WEATHER] }, "for tools"],
    ["past calls", { input: [user("a"), call("c1"), output("c1")] }, "for tools"],
  ])("has its named templates chosen for a request with %s", async (_, request, text) => {
    const template = [
      { name: "default", template: "plain" },
      { name: "tool_use", template: "for tools" },
    ];
    expect(await promptOf({ template, upstream: { tool_parser: "hermes" } }, request)).toBe(text);
  });

  it("may be named by a file in it", async () => {
    const tokenizer = join(folderOf(smallModelFiles(JINJA)), "tokenizer.json");
    expect(await promptOf({ upstream: { tokenizer } })).toBe(RENDERED);
  });

  it.each([
    ["Jinja", FROM_WINDOWS],
    ["JSON", holding(JINJA)],
  ])("gives way to a chat_template setting that names %s", async (_, own) => {
    const chat_template = join(folderOf({ own }), "own");
    expect(await promptOf({ upstream: { chat_template } })).toBe(RENDERED);
  });

  it("gives sampling defaults, which a request overrides", async () => {
    const files = { "generation_config.json": '{"temperature": 0.6, "top_k": 20, "top_p": "x"}' };
    const { hear, engine } = await startSmallModel([], { files });

    await hear("Yes.");
    expect(engine.last.options).toMatchObject({ temperature: 0.6, top_k: 20, top_p: 1 });
    await hear("Yes.", { temperature: 0 });
    expect(engine.last.options).toMatchObject({ temperature: 0, top_k: 20 });
  });

  const { idOf } = smallTokenizer();
  it.each([[idOf("<|pause|>")], [[idOf("<|pause|>")]]])("gives the stop ids %j", async (ids) => {
    const files = { "generation_config.json": JSON.stringify({ eos_token_id: ids }) };
    const { hear, engine } = await startSmallModel([], { files });

    expect(textOf(await hear("Yes.<|pause|>More."))).toBe("Yes.");
    expect(engine.last.options.stop_token_ids).toEqual([idOf("<|pause|>"), idOf("<|im_end|>")]);
  });

  it.each([
    ["always", " a<s> b"],
    ["first", " a<s>b"],
    ["never", "a<s>b"],
  ])("may have a SentencePiece tokenizer that puts a space %s", async (prepend_scheme, text) => {
    const metaspace = { type: "Metaspace", replacement: "▁", prepend_scheme };
    const model = { type: "BPE", vocab: { "▁": 32, a: 97, b: 98 }, merges: [] };
    const files = tokenizerWith({ pre_tokenizer: metaspace, decoder: metaspace, model });
    expect(await promptOf({ template: "a<s>b", files })).toBe(text);
  });
});

describe("a fault in the files", () => {
  const unigram = { type: "Unigram", vocab: [["a", 0]] };
  const wordPiece = { type: "WordPiece", vocab: { a: 0 } };

  it.each(
    [
      [{ upstream: { tokenizer: "Qwen/Qwen3-8B" } }, "Qwen/Qwen3-8B, is no folder on this machine"],
      [{ files: { "tokenizer.json": undefined } }, "there is no tokenizer.json"],
      [{ files: { "tokenizer.json": "version https://git-lfs" } }, "tokenizer.json is not JSON"],
      [{ files: tokenizerWith({ model: unigram }) }, "not the file of a BPE tokenizer"],
      [{ files: tokenizerWith({ model: wordPiece }) }, "not the file of a BPE tokenizer"],
      [{ files: tokenizerWith({ normalizer: { type: "New" } }) }, "tokenizer.json cannot be used"],
      [{ files: { "tokenizer_config.json": "{" } }, "tokenizer_config.json is not a JSON object"],
      [{ files: { "tokenizer_config.json": "{}" } }, "no chat template. Set 'chat_template'"],
      [{ template: "{% if %}" }, "the chat template is not Jinja"],
      [{ template: "{% for a in b %}" }, "the chat template is not Jinja"],
      [{ upstream: { chat_template: "missing.jinja" } }, "missing.jinja, is no file"],
    ].map(([options, message]) => ({ options, message })),
  )("stops the start: $message", async ({ options, message }) => {
    const error = await startSmallModel([], options).catch((thrown) => thrown);
    expect(error.message).toMatch(/^Upstream 'mock': /);
    expect(error.message).toContain(message);
  });

  it("stops the start: a template with bad bytes, which is named", async () => {
    const latin1 = Buffer.from(JINJA, "latin1");
    const files = { "chat_template.jinja": latin1 };
    await expect(startSmallModel([], { files })).rejects.toThrow(
      "chat_template.jinja is neither UTF-8 nor UTF-16",
    );

    const chat_template = join(folderOf({ own: latin1 }), "own");
    await expect(startSmallModel([], { upstream: { chat_template } })).rejects.toThrow(
      `${chat_template}, is neither UTF-8 nor UTF-16`,
    );
  });

  it.each(["", '{"bos_token": "<s>"}'])("stops the start: a chat_template of %j", async (own) => {
    const upstream = { chat_template: join(folderOf({ own }), "own") };
    await expect(startSmallModel([], { upstream })).rejects.toThrow("holds no template");
  });
});

describe("the tokenizer of a gRPC engine", () => {
  const served = (model) => ({
    protocol: "sglang-grpc",
    model,
    upstream: { tokenizer: undefined },
  });

  it("needs no setting", async () => {
    expect(await promptOf(served({ files: smallModelFiles(JINJA) }))).toBe(RENDERED);
  });

  const withTemplate = (chat_template) => ({
    ...served({ files: smallModelFiles("theirs") }),
    upstream: { tokenizer: undefined, chat_template },
  });

  it("gives way to a chat_template setting", async () => {
    expect(await promptOf(withTemplate(join(folderOf({ own: JINJA }), "own")))).toBe(RENDERED);
  });

  it.each([
    [undefined, "is no file that can be read"],
    ["{% if %}", "the chat template is not Jinja"],
  ])("is not waited for to find the fault in a chat_template of %j", async (own, message) => {
    const options = withTemplate(join(folderOf({ own }), "own"));
    await expect(startSmallModel([], options)).rejects.toThrow(message);
  });

  it.each([
    ["has a bad checksum", { files: smallModelFiles(JINJA), checksum: "0".repeat(64) }, /checksum/],
    ["is not served", {}, /Set its 'tokenizer'/],
    ["has a broken template", { files: smallModelFiles("{{") }, /cannot be used.*not Jinja/],
  ])("fails requests when it %s", async (_, model, message) => {
    const { callsign, engine } = await startSmallModel(["Yes."], served(model));
    expect((await callsign.attempt({ input: "Hi" })).error.message).toMatch(message);
    expect(engine.generations).toEqual([]);
  });
});
