import { describe, expect, it } from "vitest";
import { z } from "zod";
import { final } from "../../support/tokens/harmony.ts";
import { startWithTokens } from "../../support/tokens/token-engine.ts";

/** The type that the model is shown for these parameters. */
async function typeOf(parameters) {
  const { callsign, engine } = await startWithTokens([final("Hi")], { model: { window: 1e7 } });
  await callsign.create({ input: "Hi", tools: [{ type: "function", name: "f", parameters }] });
  return /type f = \(_: (.*)\) => any;/s.exec(engine.promptText)[1];
}

const onOneLine = (text) => text.replace(/\s+/g, " ");
const object = (properties, more) => ({ type: "object", properties, ...more });
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const range = (length, make) => Array.from({ length }, (_, at) => make(at));
const fields = (length, make) => Object.fromEntries(range(length, (at) => [`p${at}`, make(at)]));

const [STRING, NUMBER, NULL] = ["string", "number", "null"].map((type) => ({ type }));
const POINT = object({ x: NUMBER }, { required: ["x"] });

describe("a function's declaration", () => {
  const point = z.object({ x: z.number() });
  const tree = z.object({
    get children() {
      return z.array(tree);
    },
  });

  it.each([
    ["a nullable", z.string().nullable(), "string | null"],
    ["a literal", z.literal("a"), '"a"'],
    ["a union of literals", z.union([z.literal("a"), z.literal("b")]), '"a" | "b"'],
    ["a nullable enum", z.enum(["a", "b"]).nullable(), '"a" | "b" | null'],
    ["an enum that says null", z.enum(["null"]).nullable(), '| "null" | null '],
    ["mixed literals", z.literal(["a", 1]), '| "a" | number '],
    ["null", z.null(), "null"],
    ["a nullable object", point.nullable(), "{ x: number, } | null"],
    ["a nullable array", z.array(z.int()).nullable(), "number[] | null"],
    ["one or many", z.union([point, z.array(point)]), "| { x: number, } | { x: number, }[] "],
    ["a tuple", z.tuple([z.number(), z.number()]), "number[]"],
    ["an intersection", point.and(z.object({ y: z.string() })), "{ x: number, y: string, }"],
    ["a recursive type", tree, "{ children: any[], }"],
    [
      "a discriminated union",
      z.discriminatedUnion("is", [
        z.object({ is: z.literal("a") }),
        point.extend({ is: z.literal("b") }),
      ]),
      '| { is: "a", } | { x: number, is: "b", } ',
    ],
  ])("keeps zod's type for %s", async (_, v, type) => {
    for (const options of [{}, { reused: "ref" }, { target: "draft-7" }]) {
      const parameters = z.toJSONSchema(z.object({ v }), options);
      expect(onOneLine(await typeOf(parameters))).toBe(`{ v: ${type}, }`);
    }
  });

  it("keeps the types and the notes of a Pydantic model", async () => {
    const parameters = object(
      {
        unit: { ...ref("Unit"), default: "c", description: "The unit" },
        near: { anyOf: [ref("Point"), NULL], default: null },
        old: { allOf: [ref("Unit")] },
        days: { anyOf: [{ type: "integer" }, NULL], title: "Days" },
      },
      { $defs: { Point: POINT, Unit: { enum: ["c", "f"], type: "string" } }, required: ["days"] },
    );
    expect((await typeOf(parameters)).split("\n")).toEqual([
      "{",
      "// The unit",
      'unit?: "c" | "f", // default: c',
      "near?: {",
      "    x: number,",
      "    } | null, // default: null",
      'old?: "c" | "f",',
      "// Days",
      "//",
      "days: number | null,",
      "}",
    ]);
  });

  it.each([
    ["a list of types with an enum", { type: ["string", "null"], enum: ["a", null] }, '"a" | null'],
    ["a list of types with items", { type: ["array", "null"], items: STRING }, "string[] | null"],
    ["properties without a type", { properties: { a: STRING } }, "{ a?: string, }"],
    ["nested unions", { anyOf: [{ anyOf: [STRING, NULL] }, NULL] }, "string | null"],
    ["constants in a oneOf", { oneOf: [{ const: "a" }, NULL] }, '| "a" | null '],
    [
      "a union of what is required",
      object({ a: STRING }, { oneOf: [{ required: ["a"] }, {}] }),
      "{ a?: string, }",
    ],
    [
      "a union that adds properties",
      object({ a: STRING }, { anyOf: [ref("a~1b"), { required: ["a"] }] }),
      "| { a?: string, x: number, } | { a: string, } ",
    ],
    ["an empty union", { anyOf: [] }, "any"],
    ["a reference to nothing", ref("constructor"), "any"],
    ["a reference to another file", { $ref: "other.json#/a" }, "any"],
    ["a reference to the root", { $ref: "#" }, "any"],
    ["a reference to itself", ref("loop"), "any"],
    ["a schema that is none", true, "any"],
  ])("makes sense of %s", async (_, v, type) => {
    const $defs = { "a/b": POINT, loop: { anyOf: [ref("loop")] } };
    expect(onOneLine(await typeOf(object({ v }, { $defs })))).toBe(`{ v?: ${type}, }`);
  });
});

describe("a small schema that stands for a huge one", () => {
  const chain = (length, link) => ({
    ...object({ v: ref("p0") }),
    $defs: fields(length, (at) => link(ref(`p${at + 1}`))),
  });
  const nest = (depth, wrap) => (depth === 0 ? STRING : wrap(nest(depth - 1, wrap)));
  const large = object(fields(500, () => STRING));

  describe.each([
    ["properties that double", chain(40, (next) => object({ a: next, b: next }))],
    ["unions that double", chain(40, (next) => ({ anyOf: [next, next] }))],
    ["intersections that double", chain(40, (next) => ({ allOf: [next, next] }))],
    ["a long chain", chain(5000, (next) => object({ next }))],
    ["items that variants share", object({ v: nest(50, (items) => ({ items, anyOf: [{}, {}] })) })],
    [
      "properties that variants share",
      { ...large, anyOf: range(2000, (at) => object({ [`q${at}`]: NUMBER })) },
    ],
    [
      "a large definition, used 2,000 times",
      { ...object(fields(2000, () => ref("large"))), $defs: { large } },
    ],
    [
      "a large nullable definition, used 2,000 times",
      { ...object(fields(2000, () => ({ anyOf: [ref("large"), NULL] }))), $defs: { large } },
    ],
  ])("by %s", (_, parameters) => {
    it("makes a prompt and a grammar of bounded size", async () => {
      const { callsign, engine } = await startWithTokens([final("Hi")], {
        protocol: "llamacpp-completion",
        model: { window: 1e7 },
      });
      const tools = [{ type: "function", name: "f", parameters }];
      const tool_choice = { type: "allowed_tools", mode: "auto", tools };
      await callsign.create({ input: "Hi", tools, tool_choice });

      expect(engine.promptText.length).toBeLessThan(1_000_000);
      expect(engine.last.constraint.length).toBeLessThan(3_000_000);
    });
  });
});

describe("the schemas of one request", () => {
  it("grow by one budget, after which each still gets its definitions once", async () => {
    const { callsign, engine } = await startWithTokens([final("Hi")], {
      protocol: "llamacpp-completion",
      model: { window: 1e8 },
    });
    const $defs = { large: object(fields(100, () => STRING)) };
    // A property of its own keeps each use from sharing the definition's rule in the grammar.
    const use = (at) => ({ allOf: [ref("large"), object({ [`q${at}`]: NUMBER })] });
    const greedy = object(fields(40, use), { $defs });
    const modest = object({ v: ref("point") }, { $defs: { point: POINT } });
    const tools = [...range(15, () => greedy), modest].map((parameters, at) => ({
      type: "function",
      name: `f${at}`,
      parameters,
    }));
    await callsign.create({
      input: "Hi",
      tools,
      tool_choice: { type: "allowed_tools", mode: "auto", tools },
    });

    // With every reference spelt out, each would be some four times as long.
    expect(engine.promptText.length).toBeLessThan(400_000);
    expect(engine.last.constraint.length).toBeLessThan(3_000_000);
    expect(onOneLine(engine.promptText.slice(-200))).toContain(
      "f15 = (_: { v?: { x: number, }, })",
    );
  });

  it("keep every level of optional objects that nest deeply", async () => {
    const nest = (depth) =>
      depth === 0 ? POINT : object({ a: { anyOf: [nest(depth - 1), NULL] } });
    const type = onOneLine(await typeOf(nest(28)));
    expect([type.includes("x: number"), type.match(/\| null/g).length]).toEqual([true, 28]);
  });

  it("show equal variants once", async () => {
    const v = { anyOf: [POINT, { type: "array", items: POINT }, structuredClone(POINT)] };
    expect(onOneLine(await typeOf(object({ v })))).toBe(
      "{ v?: | { x: number, } | { x: number, }[] , }",
    );
  });
});
