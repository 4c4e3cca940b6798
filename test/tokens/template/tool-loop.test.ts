import { describe, expect, it } from "vitest";
import { call, output, user, WEATHER } from "../../support/items.ts";
import { startSmallModel } from "../../support/tokens/small-model.ts";

const THOUGHT = {
  type: "reasoning",
  summary: [],
  content: [{ type: "reasoning_text", text: "Hm." }],
};
const LOOP = [user("a"), THOUGHT, call("c1", '{"city":"<s>"}'), output("c1")];
const upstream = { tool_parser: "hermes" };

/** A template with these ways to show the tools, a past call, a result and past reasoning. */
function templateWith({
  tools = "{{ tools | map(attribute='function.name') | join }}",
  pastCall = "{{ each.function.arguments | tojson }}",
  result = "{{ m.content }}",
  reasoning = "",
}) {
  return (
    `{% if tools %}${tools}{% endif %}{% for m in messages %}|${reasoning}` +
    `{% if m.role == 'tool' %}${result}{% else %}{{ m.content }}{% endif %}` +
    `{% for each in m.tool_calls %}${pastCall}{% endfor %}{% endfor %}`
  );
}

async function promptOf(template, request) {
  const { hear, engine } = await startSmallModel([], { template, upstream });
  await hear("Yes.", request);
  return engine.promptText;
}

describe("a tool loop", () => {
  const request = { input: LOOP, tools: [WEATHER] };

  it("has its arguments as JSON text for a template that joins them to other text", async () => {
    const template = templateWith({ pastCall: "{{ 'with ' + each.function.arguments }}" });
    expect(await promptOf(template, request)).toBe('get_weather|a|with {"city":"<s>"}|sunny');
  });

  it.each(["reasoning_content", "reasoning", "thinking", "tool_plan"])(
    "has its reasoning in the field %s for a template that looks there",
    async (field) => {
      const reasoning = `{% if m.${field} %}<think>{{ m.${field} }}</think>{% endif %}`;
      expect(await promptOf(templateWith({ reasoning }), request)).toContain("<think>Hm.</think>");
    },
  );

  it.each([
    ["tools", { tools: "You have tools." }, "Hi"],
    ["past calls", { pastCall: "" }, LOOP],
    ["the results of calls", { result: "" }, LOOP],
  ])("is refused if the template leaves out %s", async (part, ways, input) => {
    const template = templateWith(ways);
    const { callsign, engine } = await startSmallModel(["Yes."], { template, upstream });
    const { status, error } = await callsign.attempt({ input, tools: [WEATHER] });

    expect([status, error.param, engine.generations]).toEqual([400, "tools", []]);
    expect(error.message).toContain(`no place for ${part}. Set its 'chat_template'`);
  });

  it("has its first turn served by a template that shows only the tools", async () => {
    const template = templateWith({ pastCall: "", result: "" });
    expect(await promptOf(template, { input: "Hi", tools: [WEATHER] })).toBe("get_weather|Hi");
  });
});

describe("a model that cannot be rendered", () => {
  it.each([
    [
      "has only a tiktoken file, as Kimi does",
      { files: { "tokenizer.json": undefined, "tiktoken.model": "IQ== 0" } },
      /tiktoken.*Set 'tokenizer'.*'protocol' to chat/,
    ],
    [
      "has no template, as DeepSeek V4 does",
      { files: { "tokenizer_config.json": "{}" } },
      /Set 'chat_template'.*'protocol' to chat/,
    ],
    [
      "has a template that cannot be parsed",
      { template: "{% trans %}a{% endtrans %}" },
      /Set 'chat_template'.*'protocol' to chat/,
    ],
  ])("stops the start with the way out if it %s", async (_, options, message) => {
    await expect(startSmallModel([], options)).rejects.toThrow(message);
  });

  it.each([
    ["uses a filter that cannot be run", "{{ [1] | batch(2) }}", "'chat_template'"],
    ["writes calls in an unknown way", templateWith({}), "'tool_parser'"],
    [
      "looks up a variable in a table of numbers",
      "{% set t = {1: 2} %}{{ t[messages | length] }}",
      "'chat_template'",
    ],
  ])("is refused with the way out if it %s", async (_, template, setting) => {
    const { callsign, engine } = await startSmallModel(["Yes."], { template });
    const tools = setting === "'tool_parser'" ? [WEATHER] : [];
    const { status, error } = await callsign.attempt({ input: "Hi", tools });

    expect([status, engine.generations]).toEqual([400, []]);
    expect(error.message).toMatch(new RegExp(`${setting}.*'protocol' to chat`));
  });
});

it.each([
  ["<TOOLCALL>", 400],
  ["<tool_call>", 200],
])("a model named Qwen whose template opens calls with %s gets a %i", async (opener, status) => {
  const template = templateWith({ pastCall: `${opener}{{ each.function.arguments | tojson }}` });
  const { callsign } = await startSmallModel(["Yes."], { template, model: { name: "Qwen" } });
  expect((await callsign.attempt({ input: "Hi", tools: [WEATHER] })).status).toBe(status);
});

it.each([
  ["none", "false"],
  ["low", "true"],
])("the effort %s sets the variable `thinking` to %s", async (effort, text) => {
  expect(await promptOf("{{ thinking | tojson }}", { reasoning: { effort } })).toBe(text);
});

it.each([
  ["{{ missing | upper }}{{ ['a', 'b'] | upper }}", "['A', 'B']"],
  [
    `{{ {'a': [1.0, none, true, "it's", '"\\n']} | string }}`,
    `{'a': [1.0, None, True, "it's", '"\\n']}`,
  ],
  ["{{ ['a', 'b'] | map('upper') | list | join }}", "AB"],
  ["{% set value = none %}{{ value }}", "None"],
  ["{{ 'y' if missing in ('a', 'b') or ['a'] in ('a', 'b') else 'n' }}", "n"],
  [
    "{% set t = {10: 3, 9: 2} %}{% for k, v in t | dictsort %}{{ k + v }},{% endfor %}{{ t[9] }}",
    "11,13,2",
  ],
])("%s is rendered as by Python's Jinja", async (template, text) => {
  expect(await promptOf(template)).toBe(text);
});

it("sets no variable `thinking` that only adds instructions, as Granite 3's does", async () => {
  const template = "{% if thinking %}Muse aloud. {% endif %}{{ messages[0].content }}";
  expect(await promptOf(template, { input: "Hi", reasoning: { effort: "high" } })).toBe("Hi");
});
