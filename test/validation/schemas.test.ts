import { describe, expect, it } from "vitest";
import { z } from "zod";
import { checkJson, isPlainlyValid } from "../../src/turn/validation/check-json.ts";
import { argumentsCheck, check, fields } from "./checks.ts";

const STRING = { type: "string" };
const BROKEN = { $ref: "#/nowhere" };

const problemOf = async (schema, text) =>
  (await check(text, schema, { isArguments: false, mends: false })).problem;

describe("a schema", () => {
  it.each([
    ["a bound of draft 4", { minimum: 0, exclusiveMinimum: true }, "0.5", "0"],
    ["an inclusive bound of draft 4", { maximum: 1, exclusiveMaximum: false }, "1", "2"],
    ["Python's escapes", { pattern: "^\\d\\-\\d$" }, '"1-2"', '"12"'],
    ["Python's groups", { ...STRING, pattern: "(?P<a>x)" }, '"a"', "1"],
    ["a Unicode property", { pattern: "^\\p{Lu}$" }, '"É"', '"é"'],
    ["a back reference", { pattern: "^(.)\\1$" }, '"aa"', '"ab"'],
    ["a pattern among its data", { const: { pattern: "a\\-b" } }, '{"pattern":"a\\\\-b"}', "{}"],
    ["OpenAPI's nullable", { ...STRING, enum: ["a"], nullable: true }, "null", "1"],
    ["a decimal divisor", { multipleOf: 0.01 }, "19.99", "19.995"],
    ["a length in code points", { maxLength: 2 }, '"😀😀"', '"abc"'],
    ["a format", { format: "date" }, '"2024-02-29"', '"2023-02-29"'],
    ["a duration", { format: "duration" }, '"PT1.5S"', '"PT"'],
    ["a URI", { format: "uri" }, '"http://localhost/é"', '"localhost"'],
    ["an unknown format", { ...STRING, format: "constructor" }, '"a"', "1"],
    ["an unknown type", { type: "dict", required: ["a"] }, '{"a":1}', "{}"],
    ["large ids", { uniqueItems: true }, "[9007199254740992,9007199254740993]", "[1,1.0]"],
    ["a required name of Object's", { required: ["toString"] }, '{"toString":1}', "{}"],
    ["a field named like Object's", fields({ constructor: STRING }), "{}", '{"constructor":1}'],
    ["no other fields", { ...fields({}), additionalProperties: false }, "{}", '{"__proto__":1}'],
    ["a reference into Object", { ...STRING, $ref: "#/constructor/name" }, '"a"', "1"],
    ["a remote reference", { ...STRING, $ref: "http://127.0.0.1:1/a.json" }, '"a"', "1"],
    ["a reference to itself", { ...STRING, $ref: "#" }, '"a"', "1"],
    ["an escaped reference", { $ref: "#/$defs/a~1%20", $defs: { "a/ ": STRING } }, '"a"', "1"],
    ["an anchor", { $ref: "#a", $defs: { b: { ...STRING, $anchor: "a" } } }, '"a"', "1"],
    ["an id", { items: { $id: "T", type: "array", items: { $ref: "T" } } }, "[[[]]]", "[[1]]"],
    [
      "a reference under an inner id",
      { items: { $id: "T", $ref: "#/$defs/a", $defs: { a: STRING } }, $defs: { a: false } },
      '["a"]',
      "[1]",
    ],
    ["a tuple of draft 7", { items: [STRING], additionalItems: false }, '["a"]', '["a",1]'],
    ["a broken part under not", { ...STRING, not: BROKEN }, '"a"', "1"],
    ["a broken part under oneOf", { ...STRING, oneOf: [BROKEN, STRING] }, '"a"', "1"],
    ["a malformed bound under not", { ...STRING, not: { minLength: "9" } }, '"a"', "1"],
    [
      "dependencies of draft 7",
      { dependencies: { a: ["b"], b: { required: ["c"] } } },
      "{}",
      '{"b":1}',
    ],
    ["a broken condition", { ...STRING, if: BROKEN, else: false }, '"a"', "1"],
    [
      "a broken pattern for its fields",
      { type: "object", patternProperties: { "(": false }, additionalProperties: false },
      '{"a":1}',
      "1",
    ],
    [
      "unevaluated fields",
      { anyOf: [fields({ a: STRING }), fields({ b: STRING })], unevaluatedProperties: false },
      '{"a":"","b":""}',
      '{"a":"","b":1}',
    ],
    [
      "unevaluated items",
      { allOf: [{ prefixItems: [true] }], contains: STRING, unevaluatedItems: false },
      '[1,"a"]',
      '[1,"a",2]',
    ],
    ["malformed keywords", { ...STRING, enum: [], anyOf: 1, minLength: "9" }, '"a"', "1"],
  ])("with %s is checked as far as it can be read", async (_, schema, good, bad) => {
    expect(await problemOf(schema, good)).toBeUndefined();
    expect((await problemOf(schema, bad)).kind).toBe("schema");
  });
});

describe("the reason", () => {
  const tagged = (kind, rest) => fields({ kind: { const: kind }, ...rest });
  const shape = { oneOf: [tagged("dot", {}), tagged("line", { from: STRING, to: STRING })] };

  it.each([
    [
      { ...fields({ q: STRING }), required: ["q"], additionalProperties: false },
      { query: "a" },
      "at '#': the field 'query' is unknown; at '#': the required field 'q' is missing",
    ],
    [
      fields({ "a/b": { items: { minimum: 1 } } }),
      { "a/b": [1, 0] },
      "at '#/a~1b/1': expected at least 1, but got 0",
    ],
    [
      fields({ q: { anyOf: [{ enum: ["a", "b"] }, { type: "null" }] } }),
      { q: "c" },
      `at '#/q': expected "a" or "b" or null, but got "c"`,
    ],
    [
      fields({ q: { anyOf: [{ type: "null" }, { required: ["x"] }] } }),
      { q: {} },
      "at '#/q': the required field 'x' is missing",
    ],
    [
      shape,
      { kind: "line", from: [], to: {} },
      "at '#/from': expected a string, but got an array; at '#/to': expected a string, but got an object",
    ],
    [shape, { kind: "arc" }, `at '#/kind': expected "dot" or "line", but got "arc"`],
  ])("under %j for %j says where and what", async (schema, value, reason) => {
    const { problem } = await check(JSON.stringify(value), schema);
    expect(problem.reason).toBe(`do not fit its schema ${reason}`);
  });

  it("stays short whatever the schema and the value hold", async () => {
    const words = Array.from({ length: 100 }, (_, at) => `${at}`.padEnd(1000, "\u0001"));
    const value = Object.fromEntries(words.map((word) => [word, `${word}!`]));
    const { problem } = await check(JSON.stringify(value), {
      additionalProperties: { enum: words },
    });
    expect(problem.reason).toMatch(/and in more places$/);
    expect(problem.reason.length).toBeLessThan(2000);
  });
});

describe("an ordinary call", () => {
  const schema = z.toJSONSchema(
    z.strictObject({
      id: z.uuid(),
      to: z.email(),
      at: z.iso.datetime(),
      slug: z.string().regex(/^[a-z0-9]+(?:-[a-z0-9]+)*$/),
      content: z.string().min(1).max(1_000_000),
      edits: z.array(z.object({ line: z.int(), text: z.string().nullable() })),
    }),
  );
  const text = JSON.stringify({
    id: "123e4567-e89b-42d3-a456-426614174000",
    to: "ada@example.com",
    at: "2024-02-29T10:00:00Z",
    slug: "a-small-change",
    content: 'if (a) { print("b", [c]); }\n'.repeat(7200),
    edits: Array.from({ length: 20 }, (_, line) => ({ line, text: null })),
  });

  it("with patterns and a file of 200 kB is valid", async () => {
    expect(await check(text, schema)).toEqual({ text, repairs: [] });
  });

  it("without patterns is answered without waiting, also through references", () => {
    const edit = z.object({ line: z.int(), text: z.string().nullable() });
    const plain = z.toJSONSchema(z.object({ first: edit, rest: z.array(edit) }), { reused: "ref" });
    const first = { line: 1, text: "print(1)\n".repeat(50) };
    const call = argumentsCheck(JSON.stringify({ first, rest: Array(5).fill(first) }), plain);
    expect(checkJson([call])).toEqual([{ text: call.text, repairs: [] }]);
    expect(isPlainlyValid(call)).toBe(true);
  });
});
