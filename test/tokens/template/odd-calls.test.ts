import { describe, expect, it } from "vitest";
import { callsOf, tool } from "../../support/items.ts";
import { completedCalls, outline, startSmallModel } from "../../support/tokens/small-model.ts";

const tools = [tool("f", { a: { type: "integer" }, s: { type: "string" } }), tool("g")];
const HUGE = "12345678901234567890123";
const F = '{"name": "f", "arguments": {"a": 1}}';
const G = '{"name": "g", "arguments": {}}';
const BOTH = ['f({"a": 1})', "g({})"];

const ENVELOPES = {
  hermes: (json) => `<tool_call>${json}</tool_call>`,
  llama3_json: (json) => `<|python_tag|>${json}`,
  mistral_list: (json) => `[TOOL_CALLS][${json}]`,
};
const enveloped = (cases) =>
  Object.entries(ENVELOPES).flatMap(([format, envelop]) =>
    cases.map(([json, ...rest]) => [format, envelop(json), ...rest]),
  );
const inFormat = (format, cases) => cases.map((each) => [format, ...each]);
const xml = (inside) => `<tool_call>\n<function=f>\n${inside}</function>\n</tool_call>`;

const READABLE = [
  ...enveloped([
    ['{"arguments": {"a": 1}, "name": "f"}', ['f({"a": 1})']],
    ['{"type": "function", "name": "f", "parameters": {"a": 1}}', ['f({"a": 1})']],
    ['{"name": "f", "arguments": {"a": 1}, "id": "a1b2c3d4e"}', ['f({"a": 1})']],
    ['{"id": {"arguments": {"a": 2}}, "name": "f", "arguments": {"a": 1}}', ['f({"a": 1})']],
    [
      '{"arguments": {"name": "g", "parameters": {}}, "name": "f"}',
      ['f({"name": "g", "parameters": {}})'],
    ],
    [String.raw`{"name": "f", "arguments": "{\"a\": 1}"}`, ['f({"a": 1})']],
    ['{"name": "g", "arguments": " "}', ["g({})"]],
    ['{"name": "g", "arguments": null}', ["g({})"]],
    ['{"name": "g"}', ["g({})"]],
    ["{'name': 'f', 'arguments': {'s': 'x}'}}", ['f({"s": "x}"})']],
    [`{"name": "f", "arguments": {"a": ${HUGE}}}`, [`f({"a": ${HUGE}})`]],
    [`{"arguments": {"a": ${HUGE}}, "name": "f"}`, [`f({"a": ${HUGE}})`]],
    [`${F}, ${G}`, BOTH],
  ]),
  ...inFormat("hermes", [
    [`<tool_call>${F}`, ['f({"a": 1})']],
    [`<tool_call>${F}\n<tool_call>${G}`, BOTH],
    [`<tool_call>${F}}</tool_call>`, ['f({"a": 1})']],
    [`<tool_call>${F.slice(0, -1)}</tool_call>`, ['f({"a": 1})']],
    [`<tool_call>${F.slice(0, -1)}, "type": "function"\n`, ['f({"a": 1})']],
    [`<tool_call>${G} There.</tool_call>`, ["g({})", "say: There."]],
    ["End with </tool_call>.", ["say: End with </tool_call>."]],
  ]),
  ...inFormat("llama3_json", [
    [`\n${F}\n${G}`, BOTH],
    ['{"name": "Ada", "parameters": {}}', ['say: {"name": "Ada", "parameters": {}}']],
    ['{"name": "f"} is its name', ['say: {"name": "f"} is its name']],
    [`Like this: ${F}`, [`say: Like this: ${F}`]],
    ["{ is a brace", ["say: { is a brace"]],
  ]),
  ...inFormat("mistral_args", [
    [`[TOOL_CALLS] [${F}, ${G}`, BOTH],
    [`[TOOL_CALLS]${F}`, ['f({"a": 1})']],
    ['[TOOL_CALLS]f{"a": 1}[TOOL_CALLS] g [ARGS]{}', BOTH],
    [`[TOOL_CALLS]f[ARGS]{"a": ${HUGE}}`, [`f({"a": ${HUGE}})`]],
    ["[TOOL_CALLS]g[ARGS]", ["g({})"]],
    ['[TOOL_CALLS]g[ARGS][TOOL_CALLS]f[ARGS]{"a": 1}', BOTH.toReversed()],
    ["See [1] and [ARGS].", ["say: See [1] and [ARGS]."]],
  ]),
  ...inFormat("qwen3_coder", [
    ["<function=f><parameter=a>1</parameter></function></tool_call>", ['f({"a": 1})']],
    ["<tool_call><function=f><parameter=a>1</parameter></function>", ['f({"a": 1})']],
    ["<tool_call><function=f><parameter=a>1</parameter></tool_call>", ['f({"a": 1})']],
    ["<tool_call><function=f><parameter=a>1</parameter>\n", ['f({"a": 1})']],
    [xml("<parameter=a>1</parameter></function><function=g>"), BOTH],
    [xml("<parameter=s>\nx\n<parameter=a>\n1\n</parameter>\n"), ['f({"s": "x", "a": 1})']],
    [xml("<parameter=s>x<parameter=s>y</parameter>"), ['f({"s": "x<parameter=s>y"})']],
    [xml("<parameter=s>x<parameter=</parameter>"), ['f({"s": "x<parameter="})']],
    [xml("<parameter=s>x</parameter>y</parameter>"), ['f({"s": "x</parameter>y"})']],
    [xml("<parameter=s>x</parameter>\n</parameter>"), ['f({"s": "x</parameter>"})']],
    ["Write <function=name> or <function=", ["say: Write <function=name> or <function="]],
  ]),
];

const BROKEN = [
  ...enveloped([
    ['{"name": "f", "arguments": {"a": }}'],
    ['{"name": "f", "arguments": {"s": "x'],
    ["{'name': 'f', 'arguments': {'s': 'it's'}}"],
    ['{"arguments": {"a": 1}}'],
    ['{"name": 5, "arguments": {}}'],
    ['{"name": "two words", "arguments": {}}'],
    ['{"name": "f", "arguments": [1]}'],
    ['{"name": "f", "arguments": "{} and more"}'],
    ['{"name": "f", "args": {"a": 1}}'],
    ['{"name": "f", "a": 1}'],
    ['{"name": "f", "arguments": {"s": "x"}, "a": 3}'],
    ['{"name": "f", "arguments": {"s": "x"}, "id": "a", "a": 3'],
    ['{"name": "f", "arguments": {"s": "x"}, "arguments": {"a": 3}}'],
    ['{"name": "f", "arguments": {"s": "x"}\nWait, no, do not call that.'],
    ['{"arguments": {"s": "x"}, "name": "f", "a": 3}'],
    ['{"x": {"arguments": {"a": 2}}, "name": "f", "arguments": {"a": 1}}'],
    ['{"parameters": {"a": 3}, "name": "f", "arguments": {"s": "x"}}'],
    [`${G}, {"name": "f", "arguments": {"a"`],
  ]),
  ...inFormat("hermes", [["<tool_call>"], ["<tool_call>f(a=1)</tool_call>"]]),
  ...inFormat("mistral_args", [
    ["[TOOL_CALLS]"],
    ["[TOOL_CALLS]f"],
    ["[TOOL_CALLS]["],
    ["[TOOL_CALLS][]"],
    ["[TOOL_CALLS][f(a=1)]"],
    ["[TOOL_CALLS][ARGS]{}"],
    ['[TOOL_CALLS]f[ARGS]{"a": 1[TOOL_CALLS]g[ARGS]{}'],
  ]),
  ...inFormat("qwen3_coder", [
    ["<tool_call></tool_call>"],
    [`<tool_call>${F}</tool_call>`],
    ["<tool_call><function=f"],
    ["<tool_call><function=f>"],
    ["<tool_call><function=f><parameter=s>half"],
    [xml("a = 1")],
    [xml("<parameter=s>\nP\n") + xml("<parameter=s>\nT\n</parameter>\n")],
    [xml("<parameter=s>\nP\n") + xml("<parameter=a>\n9\n</parameter>\n")],
    [`<tool_call><function=f><parameter=s>P</parameter>\n${xml("<parameter=s>T</parameter>")}`],
    [`<tool_call><function=f><parameter=s>P\n${xml("<parameter=a>9</parameter>")}`],
    [xml("<parameter=s>P</function>\n<function=f><parameter=a>9</parameter>")],
    [xml("<parameter=s>P</parameter>\n<function=f><parameter=a>9</parameter>")],
    [xml("<parameter=s>\nnever closed\n")],
  ]),
];

/** The responses to one reply, with tags as markers and as text, token by token and all at once. */
async function hearEveryWay(format, says) {
  const responses = [];
  for (const hasTags of [true, false]) {
    const { hear } = await startSmallModel([], { format, hasTags });
    for (const perChunk of [1, 1000]) responses.push(await hear({ says, perChunk }, { tools }));
  }
  return responses;
}

describe("calls that are not written by the book", () => {
  it.each(READABLE)("%s reads %j", async (format, says, expected) => {
    for (const response of await hearEveryWay(format, says)) {
      expect(outline(response)).toEqual(expected);
      expect(response.status).toBe("completed");
      expect(completedCalls(response)).toEqual(callsOf(response));
    }
  });

  it.each(BROKEN)("%s fails over %j, and releases nothing", async (format, says) => {
    for (const response of await hearEveryWay(format, says)) {
      expect(response).toMatchObject({ status: "failed", error: { code: "invalid_tool_call" } });
      expect(completedCalls(response)).toEqual([]);
    }
  });
});

describe("a call that is cut after its arguments", () => {
  it.each(["", ', "a": '])("is not released, since more of them may follow: %j", async (tail) => {
    const { hear } = await startSmallModel();
    const says = `<tool_call>{"name": "f", "arguments": {"s": "x"}${tail}`;
    const response = await hear({ says, finish: "length" }, { tools });
    expect([response.status, completedCalls(response)]).toEqual(["incomplete", []]);
  });
});

describe("a value in XML", () => {
  it.each(["<tool_call>", "</tool_call>"])("fails the reply at the marker %s", async (marker) => {
    const { hear } = await startSmallModel([], { format: "qwen3_coder" });
    const response = await hear(xml(`<parameter=s>a${marker}b</parameter>`), { tools });
    expect([response.error.code, completedCalls(response)]).toEqual(["invalid_tool_call", []]);
  });

  const nullable = (type) => ({ anyOf: [{ type }, { type: "null" }] });

  it.each([
    [{ type: "string" }, "007", '"007"'],
    [{ type: "string" }, "null", '"null"'],
    [{ type: "string" }, "", '""'],
    [{ type: "string" }, "\n  indented\n", String.raw`"\n  indented\n"`],
    [{ type: "integer" }, HUGE, HUGE],
    [{ type: "integer" }, "many", '"many"'],
    [{ type: "number" }, " -1.50 ", "-1.50"],
    [{ type: "boolean" }, "True", "true"],
    [{ type: "boolean" }, "false", "false"],
    [{ type: "array" }, '[1, "a"]', '[1, "a"]'],
    [{ type: "object" }, '{"k": [1]}', '{"k": [1]}'],
    [{ type: "object" }, '{"k": ', String.raw`"{\"k\": "`],
    [{ type: ["integer", "null"] }, "None", "null"],
    [nullable("string"), "null", "null"],
    [nullable("string"), "5", '"5"'],
    [{ enum: ["1", "2"] }, "1", '"1"'],
    [{ $ref: "#/properties/count" }, "5", "5"],
    [{}, "5", "5"],
    [undefined, "5", '"5"'],
  ])("of the schema %j, written %j, is %s", async (schema, written, json) => {
    const { hear } = await startSmallModel([], { format: "qwen3_coder" });
    const response = await hear(xml(`<parameter=v>\n${written}\n</parameter>\n`), {
      tools: [tool("f", { v: schema, count: { type: "integer" } })],
    });
    expect(outline(response)).toEqual([`f({"v": ${json}})`]);
  });
});
