import { Validator } from "@cfworker/json-schema";
import { afterAll, beforeAll, expect, it } from "vitest";
import { toGbnf } from "../src/formats/constraints/gbnf.ts";
import { FAMILIES, familyNamed } from "../src/formats/families/registry.ts";
import { constraintFor } from "../src/formats/template/constraint.ts";
import { Tags } from "../src/formats/template/tags.ts";
import { forcedCall, LOOK } from "../test/support/tokens/forced-calls.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { chatmlWeatherModel, REASONING } from "./support/scripted-model/chatml-weather.ts";
import { TOKEN_TYPE } from "./support/scripted-model/vocabulary.ts";

const object = (properties, more) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  ...more,
});
const [STRING, NULL] = [{ type: "string" }, { type: "null" }];
const ODD = ['a"b', "\\", "\\b\b\f", "\n\t\0\x7f", "é🌞", "", "# ::= <[1]> [^", "__proto__"];
const fields = (names, schema) => Object.fromEntries(names.map((name) => [name, schema]));
const MANY = Array.from({ length: 500 }, (_, at) => `p${at}`);

// llama-server ignores a grammar that it cannot parse. The model then talks of the weather.
describeWith(["llama-server"], "our GBNF in the real llama-server", (paths) => {
  let server;
  beforeAll(async () => {
    server = await startLlamaServer(paths["llama-server"]);
  });
  afterAll(() => server?.stop());

  async function generate(constraint, n_predict) {
    const grammar = toGbnf(constraint);
    const reply = await fetch(`${server.url}/completion`, {
      method: "POST",
      body: JSON.stringify({ prompt: "assistant\n", grammar, temperature: 0, n_predict }),
    });
    return reply.json();
  }

  async function complete(constraint) {
    const { content, stop_type, error } = await generate(constraint, 400);
    expect(stop_type, error?.message ?? content).toBe("eos");
    return content;
  }

  it.each([
    ["any object", { type: "object" }],
    ["odd property names", object(fields(ODD, NULL))],
    ["odd constants", { prefixItems: ODD.map((value) => ({ const: value })) }],
    ["an enum of every type", { enum: [1.5, true, null, { "a\\": [] }, "\ud800"] }],
    ["an empty tuple", { type: "array", prefixItems: [], maxItems: 0 }],
    ["an empty tuple of an older draft", { type: "array", items: [] }],
    ["a tuple with a rest", { prefixItems: [NULL], items: STRING, minItems: 3 }],
    ["an empty string", { type: "string", maxLength: 0 }],
    ["a single item", { type: "array", items: NULL, minItems: 1, maxItems: 1 }],
    ["the longest repetitions", { items: { ...STRING, maxLength: 1000 }, maxItems: 1000 }],
    ["repetitions beyond those", { items: { ...STRING, maxLength: 1e21 }, maxItems: 5000 }],
    ["an object with no room", object({}, { additionalProperties: false })],
    ["a required property that is not listed", object({}, { required: ["a"] })],
    ["many optional properties", object(fields(MANY, STRING), { required: ["p499"] })],
    ["a recursive schema", object({ kids: { type: "array", items: { $ref: "#" } } })],
    [
      "definitions that refer to each other",
      {
        $ref: "#/$defs/a",
        $defs: { a: object({ b: { $ref: "#/$defs/b" } }), b: { items: { $ref: "#/$defs/a" } } },
      },
    ],
  ])("holds the model to %s", async (_, schema) => {
    const text = await complete({ choices: [{ begin: [], schema, end: [] }] });
    const { errors } = new Validator(schema, "2020-12").validate(JSON.parse(text));
    expect(errors, text).toEqual([]);
  });

  it.each([
    ["a union of itself", { anyOf: [{ $ref: "#" }, STRING] }],
    ["a reference to itself", { $ref: "#" }],
    ["an empty union", { anyOf: [] }],
    ["an empty enum", { enum: [] }],
    ["bounds that make no sense", { type: "string", minLength: -1.5, maxLength: "x" }],
  ])("still holds the model to JSON with %s", async (_, schema) => {
    const text = await complete({ choices: [{ begin: [], schema, end: [] }] });
    expect(() => JSON.parse(text)).not.toThrow();
  });

  it("lets free text run until the model ends it", async () => {
    const text = await complete({ choices: [{ begin: ["Well:", "It"], end: [] }] });
    expect(text).toMatch(/^Well:It/);
  });

  it.each(FAMILIES)("makes the model begin a call of the family $name", async (family) => {
    const constraint = constraintFor(
      { tools: [LOOK], answer: undefined, allowsSeveralCalls: true },
      { tags: new Tags({ markers: new Map() }, "[ARGS]"), reasoning: undefined, family },
    );
    const [start] = forcedCall(family.name, "look", { q: "pears" }).split(/(?<=look)/);
    const { content, error } = await generate(constraint, Buffer.byteLength(start) + 5);
    expect(content?.slice(0, start.length), error?.message).toBe(start);
  });

  const markers = chatmlWeatherModel.vocabulary.tokens.flatMap(({ spelling, type }, id) =>
    type === TOKEN_TYPE.normal ? [] : [[id, spelling]],
  );

  it.each([
    ["markers", markers],
    ["text", []],
  ])("leaves reasoning free and then forces a call, with tags that are %s", async (_, known) => {
    const tools = [{ name: "f", parameters: object({ unit: { const: "c" } }) }];
    const constraint = constraintFor(
      { tools, answer: undefined, allowsSeveralCalls: true },
      {
        tags: new Tags({ markers: new Map(known) }, "</think>"),
        reasoning: { opener: "<think>", closer: "</think>", isOpen: false },
        family: familyNamed("hermes"),
      },
    );
    const [thought, call] = (await complete(constraint)).split(/<\/?tool_call>/);

    expect(thought).toBe(`<think>\n${REASONING}</think>\n\n`);
    expect(JSON.parse(call)).toEqual({ name: "f", arguments: { unit: "c" } });
  });
});
