import fc from "fast-check";
import { textFrom } from "../fuzz/arbitraries.ts";

const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const key = fc.constantFrom("a", "b", "c");
const count = fc.nat(3);
const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];

/** Strings that look like the syntax around them. */
const awkwardText = textFrom([..."\"\\',:{}[]\n\t a3é😀", "```", "True", "null", "\\n"], 6);

function jsonOf(scalar, name) {
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      scalar,
      scalar,
      few(tie("value")),
      fc.dictionary(name, tie("value"), { maxKeys: 3, noNullPrototype: true }),
    ),
  })).value;
}

/** Values from so few parts that a random schema often accepts them. */
export const smallValue = jsonOf(
  fc.constantFrom(null, true, false, 0, 1, 2, 1.5, -1, "", "a", "ab", "1", "true", "[1]", "😀"),
  key,
);

export const awkwardObject = fc.dictionary(
  awkwardText,
  jsonOf(fc.oneof(awkwardText, fc.constantFrom(null, true, 0, -1.5, 1e21)), awkwardText),
  { maxKeys: 4, noNullPrototype: true },
);

const keywordsOver = (schema) => ({
  type: fc.oneof(fc.constantFrom(...TYPES), fc.subarray(TYPES, { minLength: 1 })),
  enum: few(smallValue, 1),
  const: smallValue,
  pattern: fc.constantFrom("^a", "b$", "^.$", "\\d"),
  multipleOf: fc.constantFrom(0.5, 2),
  uniqueItems: fc.boolean(),
  required: fc.uniqueArray(key),
  dependentRequired: fc.dictionary(key, fc.uniqueArray(key), { maxKeys: 2 }),
  patternProperties: fc.dictionary(fc.constantFrom("^a", "[bc]"), schema, { maxKeys: 2 }),
  ...each("minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength", count),
  ...each("minItems maxItems minProperties maxProperties minContains maxContains", count),
  ...each("properties dependentSchemas", fc.dictionary(key, schema, { maxKeys: 3 })),
  ...each("items additionalProperties propertyNames contains not if then else", schema),
  ...each("allOf anyOf oneOf prefixItems", few(schema, 1)),
});

function each(names, arbitrary) {
  return Object.fromEntries(names.split(" ").map((name) => [name, arbitrary]));
}

function schemaOf(depth, leaves) {
  const inner = depth > 0 ? fc.oneof(schemaOf(depth - 1, leaves), leaves) : leaves;
  const entries = Object.entries(keywordsOver(inner)).map(([name, value]) =>
    fc.tuple(fc.constant(name), value),
  );
  // Without a maximum, Ajv sometimes lets an empty array pass `contains`, against the specification.
  return few(fc.oneof(...entries), 1)
    .map(Object.fromEntries)
    .map((schema) => ("contains" in schema ? { maxContains: 3, ...schema } : schema));
}

const plainLeaf = fc.constantFrom(true, false, ...TYPES.map((type) => ({ type })));

export const anySchema = fc
  .tuple(
    schemaOf(2, fc.oneof(plainLeaf, fc.constant({ $ref: "#/$defs/a" }))),
    schemaOf(1, plainLeaf),
  )
  .map(([schema, a]) => ({ ...schema, $defs: { a } }));

/** A schema, a value that fits it, and that value as a model may write it by mistake. */
export const mistakenValue = fc.letrec((tie) => {
  const scalar = (type, values, mistake) =>
    fc.tuple(values, fc.boolean()).map(([value, errs]) => ({
      schema: { type },
      value,
      written: errs ? mistake(value) : value,
    }));
  const encoded = (arbitrary) =>
    fc
      .tuple(arbitrary, fc.boolean())
      .map(([part, errs]) => (errs ? { ...part, written: JSON.stringify(part.written) } : part));
  const list = fc.tuple(tie("part"), count).map(([{ schema, value, written }, length]) => ({
    schema: { anyOf: [{ type: "array", items: schema }, { type: "null" }] },
    value: Array(length).fill(value),
    written: Array(length).fill(written),
  }));
  const object = fc.tuple(tie("part"), tie("part"), fc.boolean()).map(([a, b, hasNull]) => ({
    schema: { type: "object", properties: { a: a.schema, b: b.schema, c: { type: "string" } } },
    value: { a: a.value, b: b.value },
    written: { a: a.written, ...(hasNull && { c: null }), b: b.written },
  }));
  return {
    object,
    part: fc.oneof(
      { maxDepth: 3 },
      scalar("string", awkwardText, (text) => text),
      scalar("string", fc.integer().map(String), Number),
      scalar("number", fc.double({ noNaN: true, min: 0, max: 1e30 }), String),
      scalar("boolean", fc.boolean(), String),
      encoded(list),
      encoded(object),
    ),
  };
}).object;
