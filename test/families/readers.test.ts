import { describe, expect, it } from "vitest";
import { chunksOf, read, scan } from "./read.ts";
import { WRITERS } from "./samples.ts";

const readByCharacter = (family, text) => read(family, chunksOf(text, 1));
const argumentsOf = (family, text) =>
  readByCharacter(family, text).calls.map((call) => call.arguments);
const HUGE = "12345678901234567890123";

describe("a value in Python", () => {
  it.each([
    [String.raw`'it\'s "so"'`, String.raw`"it's \"so\""`],
    [String.raw`"\x41\u00e9\U0001F31E\101\n"`, String.raw`"Aé🌞A\n"`],
    [String.raw`"\d+\\"`, String.raw`"\\d+\\"`],
    ['"a\\\nb"', '"ab"'],
    ["'raw\nbreak'", String.raw`"raw\nbreak"`],
    ['"""a "b" ""c"""', String.raw`"a \"b\" \"\"c"`],
    ["''", '""'],
    ['"<|python_end|>"', '"<|python_end|>"'],
    [String.raw`r"\b\n\"\\"`, String.raw`"\\b\\n\\\"\\\\"`],
    [HUGE, HUGE],
    ["[.5, -.5, 5., +1, 1_000, 1.e3]", "[0.5, -0.5, 5.0, 1, 1000, 1.0e3]"],
    ["-1.5e-3", "-1.5e-3"],
    ["[True, false, None,]", "[true, false, null]"],
    ["(1, (2,), ())", "[1, [2], []]"],
    ["{'a': {\"b\": 1}}", '{"a": {"b": 1}}'],
  ])("written %s is %s", (written, json) => {
    expect(argumentsOf("pythonic", `[look( q = ${written}, )]`)).toEqual([`{"q": ${json}}`]);
  });

  it.each([
    "x",
    "1 + 2",
    "f(1)",
    "(1)",
    "{1, 2}",
    "'a' 'b'",
    "'it's'",
    "f'{x}'",
    "007",
    "1__0",
    ".",
    "result",
    String.raw`"\N{DASH}"`,
    String.raw`"\x4"`,
  ])("written %s is refused", (written) => {
    expect(() => readByCharacter("pythonic", `[look(q=${written})]`)).toThrow(/cannot be read/);
  });
});

describe("a reply of a model that writes Python without tags", () => {
  it.each([
    "[1] is a note",
    "[ look ] here",
    "[other(q=1)]",
    "[look",
    '[{"name": "now"}]',
    "look(q=1)",
  ])("is text if it is %j", (text) => {
    expect(readByCharacter("pythonic", text)).toEqual({ text, calls: [] });
  });

  it("may be a JSON call after text between its tags, as Llama 4's template writes it", () => {
    const text = '<|python_start|>Wait.<|python_end|>{"name": "now", "parameters": {}}';
    expect(readByCharacter("pythonic", text)).toEqual({
      text: "Wait.",
      calls: [{ name: "now", arguments: "{}" }],
    });
  });
});

describe("a value in DSML", () => {
  it.each([
    [' string="true"', "line", '"5"'],
    [' string="false"', "path", "5"],
    ["", "line", "5"],
    ["", "path", '"5"'],
  ])("marked %j, for the parameter %s, is %s", (mark, key, json) => {
    const text = WRITERS.deepseek_v4([["edit_file", { [key]: 5 }]]).replace(
      ' string="false"',
      mark,
    );
    expect(argumentsOf("deepseek_v4", text)).toEqual([`{"${key}": ${json}}`]);
  });
});

describe("a call in DSML", () => {
  it("has a value that is marked as no string read as JSON, even if it is a string", () => {
    const text = WRITERS.deepseek_v4([["look", { q: 5 }]]).replace(">5<", String.raw`>"a\n"<`);
    expect(argumentsOf("deepseek_v4", text)).toEqual([String.raw`{"q": "a\n"}`]);
  });

  it("may be an element without content", () => {
    const calls = '<｜DSML｜invoke name="now"/>\n<｜DSML｜invoke name="now" />';
    const text = `<｜DSML｜tool_calls>\n${calls}\n</｜DSML｜tool_calls>`;
    expect(argumentsOf("deepseek_v4", text)).toEqual(["{}", "{}"]);
    expect(scan([text]).calls).toEqual(read("deepseek_v4", [text]).calls);
  });
});

describe.each(Object.keys(WRITERS))("a token-level reply in %s", (family) => {
  const text = WRITERS[family]([["look", { q: "pears" }]]);

  it("keeps the text after its calls", () => {
    expect(readByCharacter(family, `${text}\nDone.`).text).toBe("Done.");
  });

  it("completes no call if it stops inside a value", () => {
    let calls = [];
    try {
      calls = readByCharacter(family, text.slice(0, text.indexOf("ears"))).calls;
    } catch (error) {
      expect(error.message).toMatch(/cannot be read/);
    }
    expect(calls).toEqual([]);
  });
});
