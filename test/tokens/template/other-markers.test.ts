import { describe, expect, it } from "vitest";
import { signaturesOf, WEATHER } from "../../support/items.ts";
import { outline, startSmallModel } from "../../support/tokens/small-model.ts";
import { SPELLINGS, templateFor } from "../../support/tokens/small-model-templates.ts";

/** A template that shows past reasoning between these texts. `ending` follows the model's role. */
function showing(before, after, { field = "reasoning_content", ending = "" } = {}) {
  return [
    "{% for message in messages %}<|im_start|>{{ message.role }}:",
    `{% if message.${field} %}{{ '${before}' ~ message.${field} ~ '${after}' }}{% endif %}`,
    "{{ message.content }}<|im_end|>{% endfor %}",
    `{% if add_generation_prompt %}<|im_start|>assistant:{{ '${ending}' }}{% endif %}`,
  ].join("");
}

const labelled = (ending) => ({
  template: showing("<|side>notes\\n", "\\n<side|>", { ending }),
  markers: ["<|side>", "<side|>"],
});
const THOUGHT = ["think: Hm.", "say: Yes."];

describe("reasoning in a template's own tags", () => {
  it.each([
    ["a label follows the opener", labelled(), "<|side>notes\nHm.<side|>Yes.", THOUGHT],
    ["the label is left out", labelled(), "<|side>Hm.<side|>Yes.", THOUGHT],
    ["it is only the label", labelled(), "<|side>notes\n<side|>Yes.", ["say: Yes."]],
    [
      "it starts like the label",
      labelled(),
      "<|side>note it<side|>Yes.",
      ["think: note it", "say: Yes."],
    ],
    ["the prompt opened it", labelled("<|side>notes\\n"), "Hm.<side|>Yes.", THOUGHT],
    ["the prompt closed it", labelled("<|side>notes\\n<side|>"), "Yes.", ["say: Yes."]],
    [
      "the tags are text, and the field has another name",
      { template: showing("[MUSING]", "[/MUSING]\\n", { field: "thinking" }) },
      "[MUSING]Hm.[/MUSING]Yes.",
      THOUGHT,
    ],
    [
      "the template only strips them",
      { template: "{{ messages[0].content.split('</x:think>')[-1] }}" },
      "<x:think>Hm.</x:think>Yes.",
      THOUGHT,
    ],
  ])("is read when %s", async (_, options, says, expected) => {
    const { hear } = await startSmallModel([], options);
    for (const perChunk of [1, 1000]) {
      expect(outline(await hear({ says, perChunk }))).toEqual(expected);
    }
  });

  it("may come before an answer that a grammar holds to JSON", async () => {
    const { hear, engine } = await startSmallModel([], labelled());
    const text = { format: { type: "json_object" } };
    const response = await hear("<|side>notes\nHm.<side|>{}", { input: "JSON?", text });

    expect(outline(response)).toEqual(["think: Hm.", "say: {}"]);
    expect(JSON.stringify(engine.last.constraint)).toMatch(/<\|side>.*<side\|>/);
  });
});

describe("a template whose reasoning is not between two tags", () => {
  const AS_MESSAGE = showing(" for=me<|body|>", "<|im_end|><|im_start|>assistant<|body|>");

  it.each([
    ["a message of its own", AS_MESSAGE],
    ["a paragraph", showing("Thought: ", "\\nAnswer: ")],
  ])("stops the start, with the way out: %s", async (_, template) => {
    await expect(startSmallModel([], { template })).rejects.toThrow(
      /ends reasoning with .* Set 'protocol' to chat/s,
    );
  });

  it("is taken when the operator asks for replies as they are", async () => {
    const upstream = { think_tags: "off" };
    const { hear } = await startSmallModel([], { template: AS_MESSAGE, upstream });
    expect(outline(await hear("a<|im_start|>b"))).toEqual(["say: a<|im_start|>b"]);
  });
});

describe("a marker that no parser reads", () => {
  const options = {
    template: `${templateFor("hermes")}{# <|invoke|> #}`,
    markers: ["<|invoke|>", "<|begin_of_thought|>"],
  };

  it.each([
    ["another speaker's turn", "Yes.<|im_start|>user:Thanks", "<|im_start|>"],
    ["a call of another family", "<think>Hm.</think><|invoke|>f()", "<|invoke|>"],
    ["reasoning that the template never shows", "<|begin_of_thought|>Hm.", "<|begin_of_thought|>"],
  ])("fails the reply when it begins %s", async (_, says, marker) => {
    const { callsign } = await startSmallModel([says], options);
    const { status, error } = await callsign.attempt({ input: "Hi" });

    expect(status).toBe(502);
    expect(error.message).toContain(`wrote the marker '${marker}'`);
  });

  it("ends a stream as failed, and is not in it", async () => {
    const { hear } = await startSmallModel([], options);
    const response = await hear("Yes.<|invoke|>f()");
    expect([response.status, ...outline(response)]).toEqual(["failed", "say: Yes."]);
  });

  it.each([
    ["in reasoning", "<think><|invoke|></think>Yes.", ["think: <|invoke|>", "say: Yes."]],
    ["when the template has no use for it", "a<|pause|>b", ["say: a<|pause|>b"]],
  ])("is text %s", async (_, says, expected) => {
    const { hear } = await startSmallModel([], options);
    const response = await hear(says);
    expect([response.status, ...outline(response)]).toEqual(["completed", ...expected]);
  });

  it("is text in the arguments of a call", async () => {
    const { hear } = await startSmallModel([], options);
    const says = SPELLINGS.hermes.write([["get_weather", { city: "<|invoke|>" }]]);
    const response = await hear(says, { tools: [WEATHER] });
    expect(signaturesOf(response)).toEqual(['get_weather({"city":"<|invoke|>"})']);
  });
});

it("a turn that the model makes up after a call fails the reply", async () => {
  const call = '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris"}}\n</tool_call>';
  const { callsign } = await startSmallModel([`${call}<|im_start|>tool\n25 C`]);
  const { error } = await callsign.attempt({ input: "Hi", tools: [WEATHER] });
  expect(error.message).toContain("'<|im_start|>' in its answer");
});
