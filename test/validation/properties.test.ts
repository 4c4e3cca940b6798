import Ajv2020 from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isJsonObject } from "../../src/base/json.ts";
import { checkJson } from "../../src/turn/validation/check-json.ts";
import { runs, textFrom } from "../fuzz/arbitraries.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { anySchema, awkwardObject, mistakenValue, smallValue } from "./arbitraries.ts";
import { argumentsCheck, check } from "./checks.ts";

// Without `allErrors`, Ajv skips the keywords after `prefixItems` for a short array.
const ajv = new Ajv2020({
  allErrors: true,
  strict: false,
  validateSchema: false,
  code: { optimize: false },
});
// The code that Ajv generates to track evaluated fields throws on some unions, and is not needed.
ajv.opts.unevaluated = false;
const holds = (count, ...parts) => fc.assert(fc.asyncProperty(...parts), runs(count));
const indent = fc.constantFrom(0, 1, "\t");

const inStrings = (change) => (text) => text.replace(/"(?:\\.|[^"\\])*"/g, change);
const PYTHON = { true: "True", false: "False", null: "None" };

const DAMAGES = {
  commas: (text) =>
    text.replace(/"(?:\\.|[^"\\])*"|[{[]\s*[\]}]|[\]}]/g, (token) =>
      token.length === 1 ? `,${token}` : token,
    ),
  braces: (text) => `${text}}}`,
  fence: (text) => `\`\`\`json\n${text}\n\`\`\``,
  twice: (text) => JSON.stringify(text),
  literals: (text) => text.replace(/"(?:\\.|[^"\\])*"|\w+/g, (token) => PYTHON[token] ?? token),
  newlines: inStrings((string) => string.replace(/\\./g, (pair) => (pair === "\\n" ? "\n" : pair))),
  quotes: inStrings((string) => `'${string.slice(1, -1).replaceAll("'", "\\'")}'`),
};
const damage = fc.constantFrom(...Object.values(DAMAGES));

describe("mending", () => {
  it("never changes a valid text", () =>
    holds(300, awkwardObject, indent, async (value, space) => {
      const text = JSON.stringify(value, null, space);
      expect(await check(text, { const: value })).toEqual({ text, repairs: [] });
    }));

  it("never accepts a strict prefix of a valid text", () =>
    holds(150, awkwardObject, indent, fc.boolean(), async (value, space, isArguments) => {
      const text = JSON.stringify(value, null, space);
      for (let end = 0; end < text.length; end++) {
        const { problem } = await check(text.slice(0, end), {}, { isArguments });
        expect(problem?.kind).toBe("syntax");
      }
    }));

  it("reads a damaged text as the original, and a prefix of it as that or as nothing", () =>
    holds(300, awkwardObject, indent, damage, async (value, space, harm) => {
      const text = harm(JSON.stringify(value, null, space));
      for (let end = 0; end <= text.length; end++) {
        const verdict = await check(text.slice(0, end));
        if (verdict.problem && end < text.length) continue;
        expect(verdict.problem).toBeUndefined();
        expect(JSON.parse(verdict.text)).toEqual(value);
      }
    }));

  it("releases only strict JSON, whatever it is given", () => {
    const pieces = [..."{}[]\",:'\\\n 1-.e", '"a"', '{"a":', "a", "None", "```", "\\u00", "\u00a0"];
    return holds(5000, textFrom(pieces, 8), async (middle) => {
      const { text, problem } = await check(`{"q":${middle}}`);
      if (problem) expect(text).toBe(`{"q":${middle}}`);
      else expect(JSON.parse(text)).toHaveProperty("q");
    });
  });

  it("turns mistaken values into the original ones, or leaves all as they are", async () => {
    let mended = 0;
    await holds(500, mistakenValue, indent, async ({ schema, value, written }, space) => {
      const text = JSON.stringify(written, null, space);
      const verdict = await check(text, schema);
      if (verdict.problem) expect(verdict).toMatchObject({ text, repairs: [] });
      else expect(JSON.parse(verdict.text)).toEqual(value);
      mended += verdict.repairs.length;
    });
    expect(mended).toBeGreaterThan(250);
  });
});

/** A value passes unchanged exactly if Ajv accepts it, and Ajv accepts whatever was mended. */
async function expectAgreement(schema, values) {
  const isValid = ajv.compile(schema);
  const before = JSON.stringify(schema);
  for (const value of values) {
    const { text, repairs, problem } = await check(JSON.stringify(value), schema, {
      isArguments: isJsonObject(value),
    });
    expect(!problem && repairs.length === 0, JSON.stringify(value)).toBe(isValid(value));
    expect(isValid(JSON.parse(text))).toBe(!problem);
  }
  expect(JSON.stringify(schema)).toBe(before);
}

describe("validation", () => {
  it("agrees with Ajv on generated schemas", () =>
    holds(500, anySchema, fc.array(smallValue, { minLength: 20 }), expectAgreement));

  it("refuses no valid value when a part of the schema cannot be read", () =>
    holds(300, anySchema, fc.array(smallValue, { minLength: 20 }), async (schema, values) => {
      const isValid = ajv.compile(schema);
      for (const value of values.filter((each) => isValid(each))) {
        const text = JSON.stringify(value);
        const verdict = await check(text, { ...schema, $defs: {} }, { isArguments: false });
        expect(verdict).toEqual({ text, repairs: [] });
      }
    }));
});

describeWithCorpus("the tools of real agents", () => {
  function schemasIn(file) {
    const schemas = [];
    JSON.parse(readCorpus("agents", file), (key, value) => {
      if (/^(parameters|input_schema)$/.test(key)) schemas.push(value);
      return value;
    });
    return schemas;
  }

  /** Mostly what the schema asks for, and now and then anything. */
  function nearlyFitting(schema) {
    const { properties = {}, required = [], items = {} } = schema;
    const entries = Object.entries(properties).map(([name, each]) => [name, nearlyFitting(each)]);
    const byType = {
      object: () => fc.record(Object.fromEntries(entries), { requiredKeys: required }),
      array: () => fc.array(nearlyFitting(items), { maxLength: 2 }),
      string: () => fc.constantFrom(...(schema.enum ?? ["", "12", "some text"])),
      boolean: () => fc.boolean(),
    };
    const fitting = byType[schema.type]?.() ?? fc.integer({ min: -1, max: 2000 });
    return fc.oneof({ arbitrary: fitting, weight: 8 }, { arbitrary: smallValue, weight: 1 });
  }

  it.each(listCorpus("agents"))(
    "in %s are judged as Ajv does, and wait only for a pattern",
    async (file) => {
      for (const schema of schemasIn(file)) {
        const values = fc.sample(nearlyFitting(schema), runs(40));
        await expectAgreement(schema, values);
        if (JSON.stringify(schema).includes('"pattern":"')) continue;
        for (const value of values) {
          expect(checkJson([argumentsCheck(JSON.stringify(value), schema)])).toBeInstanceOf(Array);
        }
      }
    },
  );
});
