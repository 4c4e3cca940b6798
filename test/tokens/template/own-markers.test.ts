import { describe, expect, it } from "vitest";
import { FAMILIES } from "../../../src/formats/families/registry.ts";
import { WEATHER } from "../../support/items.ts";
import {
  outline,
  plainIds,
  smallTokenizer,
  startSmallModel,
} from "../../support/tokens/small-model.ts";
import { templateFor } from "../../support/tokens/small-model-templates.ts";

const ID = 300;
const ECHO = "{{ messages[0].content }}";

/** The files of a tokenizer that has no tags but this one, which it does not call special. */
function filesWith(content) {
  const { file } = smallTokenizer(false);
  file.added_tokens.push({ id: ID, content, special: false });
  return { "tokenizer.json": JSON.stringify(file) };
}

describe("a token that is spelt like a family's call tag", () => {
  const files = filesWith("[ARGS]");

  async function promptOf(options) {
    const { hear, engine } = await startSmallModel([], { template: ECHO, files, ...options });
    await hear("Yes.", { input: "[ARGS]" });
    return engine.last.prompt;
  }

  it.each([
    ["no known family", {}],
    ["another family", { upstream: { tool_parser: "hermes" } }],
  ])("is an ordinary token to a model of %s", async (_, options) => {
    expect(await promptOf(options)).toEqual([ID]);
  });

  it.each([
    ["its template", { template: `${ECHO}{# [TOOL_CALLS] #}` }],
    ["the tool_parser setting", { upstream: { tool_parser: "mistral" } }],
    ["its name", { model: { name: "Devstral" } }],
    ["a tokenizer with all of the family's tags", { files: {} }],
  ])("cannot be spelt by a user if the model is of that family by %s", async (_, options) => {
    expect(await promptOf(options)).toEqual(plainIds("[ARGS]"));
  });
});

describe("a marker that ends a turn", () => {
  const COMMON = ["<|eot_id|>", "<|eom_id|>", "<end_of_turn>", "<turn|>", "<|endoftext|>"];
  const OWN = FAMILIES.flatMap(({ name, endOfTurn = [] }) =>
    endOfTurn
      .filter((marker) => marker !== "<|im_end|>" && !COMMON.includes(marker))
      .map((marker) => [marker, name]),
  );

  async function answerAround(marker, options) {
    const { hear } = await startSmallModel([], { template: ECHO, ...options });
    return outline(await hear(`a${marker}b`));
  }

  it("stops a ChatML model of no known family whose files name no stop token", async () => {
    const files = { "tokenizer_config.json": JSON.stringify({ chat_template: ECHO }) };
    expect(await answerAround("<|im_end|>", { files })).toEqual(["say: a"]);
  });

  it.each(COMMON)("stops any model if it is %s", async (marker) => {
    expect(await answerAround(marker, { markers: [marker] })).toEqual(["say: a"]);
  });

  it.each(OWN)("stops no model but those of its family if it is %s of %s", async (marker, name) => {
    const under = (tool_parser) => ({ markers: [marker], upstream: { tool_parser } });
    expect(await answerAround(marker, under(name))).toEqual(["say: a"]);
    expect(await answerAround(marker, under("hermes"))).toEqual([`say: a${marker}b`]);
  });
});

it("another family's reasoning tags do not displace a template's <think>", async () => {
  const template = `${templateFor("hermes")}{# [THINK] #}`;
  const { hear } = await startSmallModel([], { template });
  expect(outline(await hear("<think>Hm.</think>Yes."))).toEqual(["think: Hm.", "say: Yes."]);
});

it("a template of no family may use a family's reasoning tags", async () => {
  const { hear } = await startSmallModel([], { template: `${ECHO}{# [THINK] #}` });
  expect(outline(await hear("[THINK]Hm.[/THINK]Yes."))).toEqual(["think: Hm.", "say: Yes."]);
});

it.each([
  ["is named for thinking", "<|begin_of_think|>", ""],
  ["opens another family's calls", "<|python_tag|>", "{# <|python_tag|> #}"],
])("a marker that %s fails the answer that holds it", async (_, marker, ending) => {
  const { callsign } = await startSmallModel([`${marker}Hm.`], {
    template: templateFor("hermes", ending),
    markers: [marker],
    upstream: { tool_parser: "hermes" },
  });
  const { error } = await callsign.attempt({ input: "Hi", tools: [WEATHER] });
  expect(error.message).toContain(`wrote the marker '${marker}'`);
});
