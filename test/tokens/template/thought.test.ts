import { describe, expect, it } from "vitest";
import { assistant, callsOf, output, user, WEATHER } from "../../support/items.ts";
import { outline, startSmallModel } from "../../support/tokens/small-model.ts";
import { SPELLINGS, templateFor } from "../../support/tokens/small-model-templates.ts";

const OPENED = { template: templateFor("hermes", "<think>\n") };
const CLOSED = { template: templateFor("hermes", "<think>\n\n</think>\n\n") };
const BLOCKS = [
  "{% for message in messages %}{% if message.content is string %}{{ message.content }}{% else %}",
  "{% for block in message.content %}{% if block.type == 'thinking' %}",
  "[THINK]{{ block.thinking }}[/THINK]{% else %}{{ block.text }}{% endif %}",
  "{% endfor %}{% endif %}|{% endfor %}",
].join("");

describe.each([true, false])("think tags (as markers: %s)", (hasTags) => {
  it.each([
    ["opened by the model", {}, "\n<think>\nHm.</think>\n\nYes.", ["think: Hm.", "say: Yes."]],
    ["opened by the prompt", OPENED, "Hm.</think>\n\nYes.", ["think: Hm.", "say: Yes."]],
    ["opened by both", OPENED, "<think>Hm.</think>Yes.", ["think: Hm.", "say: Yes."]],
    ["closed by the prompt", CLOSED, "<think>a</think>b", ["say: <think>a</think>b"]],
    ["around nothing", {}, "<think>\n\n</think>\n\nYes.", ["say: Yes."]],
    [
      "never closed",
      { upstream: { accept_empty_reply: true } },
      "<think>Hm. </thi",
      ["think: Hm. </thi"],
    ],
    ["later in the answer", {}, "Use <think>a</think>.", ["say: Use <think>a</think>."]],
    ["a second time", {}, "<think>a</think>b</think>", ["think: a", "say: b</think>"]],
    ["before indented code", {}, "<think>a</think>\n\n  b\n", ["think: a", "say:   b\n"]],
    ["of Mistral's", { template: BLOCKS }, "[THINK]a[/THINK]b", ["think: a", "say: b"]],
    [
      "turned off",
      { upstream: { think_tags: "off" } },
      "<think>a</think>b",
      ["say: <think>a</think>b"],
    ],
    [
      "set to be open",
      { upstream: { think_tags: "inside" } },
      "a</think>b",
      ["think: a", "say: b"],
    ],
    ["renamed", { upstream: { think_tag_name: "hm" } }, "<hm>a</hm>b", ["think: a", "say: b"]],
  ])("are read when %s", async (_, options, says, expected) => {
    const { hear } = await startSmallModel([], { ...options, hasTags });
    for (const perChunk of [1, 1000]) {
      expect(outline(await hear({ says, perChunk }))).toEqual(expected);
    }
  });

  it("leave reasoning that is cut as reasoning", async () => {
    const { hear } = await startSmallModel([], { ...OPENED, hasTags });
    const response = await hear({ says: "Let me", finish: "length" });
    expect([response.status, ...outline(response)]).toEqual(["incomplete", "think: Let me"]);
  });

  it("are not opened by a user's text at the end of the prompt", async () => {
    const { hear } = await startSmallModel([], { template: "{{ messages[0].content }}", hasTags });
    expect(outline(await hear("Yes.", { input: "<think>" }))).toEqual(["say: Yes."]);
  });
});

describe("past reasoning", () => {
  it("goes back during a tool loop, and not after it", async () => {
    const says = `<think>Look.</think>${SPELLINGS.hermes.write([["get_weather", {}]])}`;
    const { callsign, engine } = await startSmallModel([says, "Cold."]);
    const next = (previous, input) =>
      callsign.create({ previous_response_id: previous?.id, input, tools: [WEATHER] });

    const asked = await next(undefined, "Oslo?");
    const answered = await next(asked, [output(callsOf(asked)[0].call_id)]);
    expect(engine.promptText).toContain("assistant:<think>Look.</think><tool_call>");
    await next(answered, "Thanks");
    expect(engine.promptText).not.toContain("Look.");
  });

  it.each([
    [
      "a closed block",
      {},
      "<think>\nx\n</think>\n\nb",
      ["<think>", "</think>"],
      "<think>x</think>b",
    ],
    ["an open block", {}, "<think>x", [], "<think>x"],
    ["a later block", {}, "b<think>x</think>", [], "b<think>x</think>"],
    [
      "Mistral's",
      { template: BLOCKS },
      "[THINK]x[/THINK]b",
      ["[THINK]", "[/THINK]"],
      "]x[/THINK]b|",
    ],
  ])("is taken from a message only at its start: %s", async (_, options, said, tags, shown) => {
    const { callsign, engine, tokenizer } = await startSmallModel(["Yes."], options);
    await callsign.create({ input: [user("a"), assistant(said), user("c")] });

    const markers = tokenizer.markersIn(engine.last.prompt);
    expect(markers.filter((marker) => /think/i.test(marker))).toEqual(tags);
    expect(engine.promptText).toContain(shown);
  });
});
