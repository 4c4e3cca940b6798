import { describe, expect, it } from "vitest";
import { isPlainlyValid } from "../../src/turn/validation/check-json.ts";
import { argumentsCheck, check, fields } from "./checks.ts";

const STRING = { type: "string" };
const INTEGER = { type: "integer" };
const NUMBER = { type: "number" };
const listOf = (items) => ({ type: "array", items });
const STRINGS = listOf(STRING);
const orNull = (schema) => ({ anyOf: [schema, { type: "null" }] });

describe("JSON that is nearly right", () => {
  it.each([
    ["a trailing comma", '{"q": "pears", }', '{"q": "pears" }'],
    ["nested trailing commas", '{"q":[1,],"r":{"s":",}",},}', '{"q":[1],"r":{"s":",}"}}'],
    ["extra closing brackets", '{"q":"pears"}}\n]', '{"q":"pears"}'],
    ["raw control characters", '{"q":"a\n\tb\u0001"}', '{"q":"a\\n\\tb\\u0001"}'],
    ["a fence", '```json\n{"q":"```"}\n```\n', '{"q":"```"}'],
    ["a fence without a language", '```{"q":1}```', '{"q":1}'],
    ["Python's literals", '{"q":[True,False,None,"None"]}', '{"q":[true,false,null,"None"]}'],
    ["single quotes", `{'q': 'it\\'s "a"\\n', 'r': "'"}`, `{"q": "it's \\"a\\"\\n", "r": "'"}`],
    ["keys without quotes", '{q: "pears"}', '{"q": "pears"}'],
    ["duplicate keys and a comma", '{"q":1,"q":2,}', '{"q":1,"q":2}'],
    [
      "a fault beside unusual spellings",
      '{ "z":12345678901234567890.10,\n"1":"\\u00e9\\/",}',
      '{ "z":12345678901234567890.10,\n"1":"\\u00e9\\/"}',
    ],
  ])("is mended if it has %s", async (_, text, mended) => {
    expect(await check(text)).toEqual({ text: mended, repairs: ["json_mended"] });
  });

  it.each([
    ['"{\\"q\\": \\"pears\\"}"', '{"q": "pears"}', ["arguments_decoded"]],
    ['"{\\"q\\": 1,}"', '{"q": 1}', ["arguments_decoded", "json_mended"]],
  ])("is decoded if it is encoded twice, as %s", async (text, mended, repairs) => {
    expect(await check(text)).toEqual({ text: mended, repairs });
  });

  it.each([
    "",
    '{"q":"pears',
    '{"q":"pears"',
    '{"q":[1,}',
    '{"q":[1}]',
    '{"q":1},',
    '{"a":{"b":1}},"c":2}',
    '{"q":1}{"q":2}',
    '{"q":1} Done.',
    'Sure: {"q":1}',
    '{"q":"C:\\new\\dir"}',
    `{"q":"it\\'s"}`,
    '{"q":"say "hi""}',
    "{'q':'it's'}",
    "{'q':'\\x41'}",
    '{"q":1 "r":2}',
    '{"q":[1,,2]}',
    '{"q":[,]}',
    "{,}",
    '{"q":}',
    '{"q":pears}',
    '{"q":007}',
    '{"q":NaN}',
    '{"q":Nonesuch}',
    '{"q":1 /* one */}',
    '```json\n{"q":1}',
    '```json\n{"q":1}\n```\n```json\n{"q":2}\n```',
    '"{\\"q\\": 1"',
    '"pears"',
    '[{"q":1}]',
    "null",
  ])("is refused if it is %j", async (text) => {
    const problem = { kind: "syntax", reason: "are not a whole JSON object" };
    expect(await check(text)).toEqual({ text, repairs: [], problem });
  });
});

describe("a value of the wrong shape", () => {
  const POINT = { ...fields({ x: INTEGER, y: INTEGER }), required: ["x"] };
  const tagged = (kind, value) => fields({ kind: { const: kind }, value });

  it.each([
    [STRINGS, '"[\\"a\\", \\"b\\"]"', '["a", "b"]'],
    [orNull(STRINGS), '"[\\"a\\"]"', '["a"]'],
    [STRINGS, `"['a', 'b']"`, '["a", "b"]'],
    [{ $ref: "#/$defs/point" }, '"{\\"x\\":1}"', '{"x":1}'],
    [listOf(POINT), '["{\\"x\\":1}", {"x":"2"}]', '[{"x":1}, {"x":2}]'],
    [listOf(POINT), '"[{\\"x\\":\\"1\\",\\"y\\":null}]"', '[{"x":1}]'],
    [listOf(NUMBER), '"[12345678901234567890]"', "[12345678901234567890]"],
    [INTEGER, '"3"', "3"],
    [INTEGER, '"3.0"', "3"],
    [NUMBER, '"-1.50"', "-1.50"],
    [{ enum: [1, 2] }, '"2"', "2"],
    [{ allOf: [INTEGER, NUMBER] }, '"3"', "3"],
    [{ type: "boolean" }, '"true"', "true"],
    [{ type: "boolean" }, '"False"', "false"],
    [STRING, "1.10", '"1.10"'],
    [STRING, "12345678901234567890", '"12345678901234567890"'],
    [STRING, "true", '"true"'],
    [{ ...STRING, maximum: 1 }, "2", '"2"'],
    [STRINGS, '"pears"', '["pears"]'],
    [orNull(STRINGS), '"Oslo"', '["Oslo"]'],
    [listOf(INTEGER), "3", "[3]"],
    [listOf(INTEGER), '"3"', "[3]"],
    [
      { oneOf: [tagged("a", STRING), tagged("b", INTEGER)] },
      '{"kind":"b","value":"1"}',
      '{"kind":"b","value":1}',
    ],
  ])("is mended under %j from %s to %s", async (q, given, mended) => {
    const schema = { ...fields({ q }), $defs: { point: POINT } };
    const around = (value) => `{ "n": 1e400, "q" : ${value} ,"s":"\\u00e9"}`;
    expect(await check(around(given), schema)).toEqual({
      text: around(mended),
      repairs: ["value_mended"],
    });
  });

  it.each([
    ...[
      "007",
      "1e999",
      "1e-999",
      "9007199254740993",
      "0.12345678901234567891",
      " 3",
      "",
      "0x10",
    ].map((text) => [NUMBER, text]),
    ...[
      '["a", "b"',
      '"a"]',
      "[a]",
      "a, b",
      "a\nb",
      "",
      "null",
      "ls -la",
      "react lodash",
      "a.ts b.ts",
    ].map((text) => [STRINGS, text]),
    [INTEGER, "3.5"],
    [INTEGER, true],
    [{ ...INTEGER, maximum: 2 }, "3"],
    [{ type: "boolean" }, "yes"],
    [{ type: "boolean" }, 1],
    [STRING, ["a"]],
    [STRING, { a: 1 }],
    [{ enum: ["red"] }, "Red"],
    [{ anyOf: [INTEGER, STRINGS] }, "3"],
    [{ anyOf: [STRING, listOf(INTEGER)] }, 3],
    [listOf(listOf(INTEGER)), [1, 2]],
    [listOf(POINT), { x: 1 }],
    [STRINGS, ["a", null]],
    [POINT, { x: null }],
    [POINT, { y: "1" }],
    [
      { ...POINT, additionalProperties: false },
      { x: 1, z: null },
    ],
    [{ additionalProperties: STRING }, { PATH: null }],
    [fields({ command: STRINGS }), { command: "git status" }],
    [
      { anyOf: [fields({ a: STRING, b: STRING }), fields({ a: INTEGER, b: INTEGER })] },
      { a: 1, b: "2" },
    ],
  ])("is left as it is under %j if it is %j", async (q, value) => {
    const text = JSON.stringify({ q: value });
    const verdict = await check(text, fields({ q }));
    expect(verdict).toMatchObject({ text, repairs: [], problem: { kind: "schema" } });
  });

  it.each([
    ['{"a": null, "b": "x", "c": null}', '{"b": "x"}'],
    ['{"a":"x", "b":null, "c":null }', '{"a":"x" }'],
    ['{"a":null,"b":null,"c":"x"}', '{"c":"x"}'],
    ['{"a":null,"b":null}', "{}"],
    ['{"a":null,"d":null}', '{"d":null}'],
  ])("is left out if it is a null that is not allowed, in %s", async (text, mended) => {
    const schema = fields({ a: STRING, b: STRING, c: STRING, d: orNull(STRING) });
    expect(await check(text, schema)).toEqual({ text: mended, repairs: ["value_mended"] });
  });

  it.each([
    ["another fault remains", '{"n":"3","s":[],}', '{"n":"3","s":[]}'],
    ["its key is there twice", '{"n":1,"n":"3",}', '{"n":1,"n":"3"}'],
    ["its own text was Python's", '{"s":True}', '{"s":true}'],
  ])("stays, though the syntax is mended, if %s", async (_, text, mended) => {
    expect(await check(text, fields({ n: INTEGER, s: STRING }))).toMatchObject({
      text: mended,
      repairs: ["json_mended"],
      problem: { kind: "schema" },
    });
  });
});

describe("an answer", () => {
  const schema = { ...fields({ n: INTEGER }), required: ["n"] };
  const answer = (text) => check(text, schema, { isArguments: false });

  it.each([
    ['```json\n{"n":1}\n```', ["json_mended"]],
    ['{"n":1,}', ["json_mended"]],
  ])("is mended from %j", async (text, repairs) => {
    expect(await answer(text)).toEqual({ text: '{"n":1}', repairs });
  });

  it.each([
    ["None", "is not JSON: 'None'"],
    ["", "is not JSON: ''"],
    ['{"n":"1"}', expect.stringContaining("'#/n': expected an integer")],
    ["[]", "does not fit the schema at '#': expected an object, but got an array"],
  ])("is refused if it is %j", async (text, reason) => {
    expect((await answer(text)).problem.reason).toEqual(reason);
  });
});

describe("without mending", () => {
  it.each([
    ['{"n":1}', undefined],
    ['{"n":1,}', "syntax"],
    ['"{}"', "syntax"],
    ['{"n":"1"}', "schema"],
  ])("%s is only validated", async (text, kind) => {
    const schema = fields({ n: INTEGER });
    const { problem, ...rest } = await check(text, schema, { mends: false });
    expect([rest, problem?.kind]).toEqual([{ text, repairs: [] }, kind]);
    expect(isPlainlyValid(argumentsCheck(text, schema))).toBe(!kind);
  });
});
