import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { loosenSchema } from "../../src/protocol/json-schema/loosen.ts";

const around = (schema, rest) => ({ type: "object", properties: { a: schema }, ...rest });
const also = (dropped) => `Also: ${JSON.stringify(dropped)}`;

describe("a portable schema", () => {
  it.each([
    [{ type: "string", pattern: "^[a-z]+$", maxLength: 1000, format: "uri" }],
    [{ type: ["integer", "null"], minimum: 0, not: { const: 3 } }],
    [{ oneOf: [{ const: 1 }, { type: "array", prefixItems: [{ type: "string" }] }] }],
  ])("keeps %j", (schema) => {
    expect(loosenSchema(around(schema), "portable")).toEqual(around(schema));
  });

  it.each([
    { pattern: "abc" },
    { pattern: "^\\d+$" },
    { pattern: "^(?:a|b)$" },
    { pattern: "^.*$" },
    { pattern: "^[^/]+$" },
    { pattern: "^a{1,5000}$" },
    { maxLength: 2000 },
    { minLength: 5, maxLength: 2 },
    { maximum: 1e308 },
    { exclusiveMinimum: true },
    { enum: [] },
    { required: true },
  ])("moves %j into the description", (keywords) => {
    const given = around({ type: "string", description: "A code.", ...keywords });
    expect(loosenSchema(given, "portable")).toEqual(
      around({ type: "string", description: `A code. ${also(keywords)}` }),
    );
  });

  it("has no booleans for schemas, and no reference that leads nowhere", () => {
    const given = around({
      anyOf: [true, { $ref: "#/$defs/gone" }, { type: "array", items: false }],
    });
    expect(loosenSchema(given, "portable")).toEqual(
      around({ anyOf: [{}, {}, { type: "array", items: {} }] }),
    );
  });

  it("refers to its root through a definition", () => {
    const tree = around({ $ref: "#/$defs/callsign_0" });
    expect(loosenSchema(around({ $ref: "#" }), "portable")).toEqual({
      ...tree,
      $defs: { callsign_0: tree },
    });
  });

  it("stays in proportion, however many of its parts are referred to", () => {
    let schema = { description: "x".repeat(10_000) };
    for (let depth = 0; depth < 40; depth++) schema = around(schema);
    const anyOf = Array.from({ length: 40 }, (_, at) => ({
      $ref: `#${"/properties/a".repeat(at)}`,
    }));
    const given = { ...schema, anyOf };

    const { length } = JSON.stringify(loosenSchema(given, "portable"));
    expect(length).toBeLessThan(5 * JSON.stringify(given).length);
  });
});

describe.each(["portable", "plain"])("a %s schema", (looseness) => {
  const name = fc.constantFrom("a", "b", "ab");
  const { value, schema } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(0, 1, "a", "12", null),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(name, tie("value"), { noNullPrototype: true }),
    ),
    schema: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(true, false, { type: "string", pattern: "^\\d+$" }, { const: 1 }),
      fc.tuple(tie("keyword"), tie("keyword")).map(([one, other]) => ({ ...one, ...other })),
    ),
    keyword: fc.oneof(
      fc.record({ type: fc.constantFrom("object", "array", "string") }),
      fc.record({ properties: fc.dictionary(name, tie("schema")) }),
      fc.record({ patternProperties: fc.record({ "^a": tie("schema") }) }),
      fc.record({ additionalProperties: tie("schema") }),
      fc.record({ required: fc.uniqueArray(name) }),
      fc.record({ items: tie("schema") }),
      fc.record({ not: tie("schema") }),
      ...["prefixItems", "anyOf", "oneOf", "allOf"].map((key) =>
        fc.record({ [key]: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }) }),
      ),
    ),
  }));
  const fits = (each, given) =>
    new Validator(structuredClone(given), "2020-12").validate(each).valid;

  it("allows all that the original does", () => {
    const property = fc.property(schema, fc.array(value, { maxLength: 8 }), (inner, values) => {
      const given = around(inner);
      const loose = loosenSchema(given, looseness);
      for (const a of values) if (fits({ a }, given)) expect(fits({ a }, loose)).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});
