import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { toGbnf } from "../src/formats/constraints/gbnf.ts";
import { toStructuralTag } from "../src/formats/constraints/structural-tag.ts";
import { FAMILIES, familyNamed } from "../src/formats/families/registry.ts";
import { constraintFor } from "../src/formats/template/constraint.ts";
import { Tags } from "../src/formats/template/tags.ts";
import { reasoningOf } from "../test/support/tokens/family-models.ts";
import { forcedCall, LOOK } from "../test/support/tokens/forced-calls.ts";
import { analysis, callTo, final } from "../test/support/tokens/harmony.ts";
import { startWithTokens } from "../test/support/tokens/token-engine.ts";
import { describeWith } from "./support/programs.ts";

const object = (properties, more) => ({ type: "object", properties, ...more });
const CITY = object({ city: { type: "string" } }, { required: ["city"] });
const TREE = object({ kids: { type: "array", items: { $ref: "#" } } }, { required: ["kids"] });
const OSLO = '{"city": "Oslo"}';

const WEATHER = { type: "function", name: "weather", parameters: CITY };
const TIME = { type: "function", name: "time" };
const tools = [WEATHER, TIME];
const formatOf = (schema) => ({ format: { type: "json_schema", name: "answer", schema } });

/** The package is a CommonJS bundle that calls itself a module, so it needs another name. */
function loadXGrammar() {
  const require = createRequire(import.meta.url);
  const folder = mkdtempSync(join(tmpdir(), "callsign-xgrammar-"));
  try {
    const copy = join(folder, "xgrammar.cjs");
    copyFileSync(require.resolve("@mlc-ai/web-xgrammar"), copy);
    return require(copy);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

describeWith(["clients"], "the real XGrammar", () => {
  let xgrammar;
  beforeAll(() => {
    xgrammar = loadXGrammar();
  });

  async function expectToSort(compiling, { right, wrong }) {
    const grammar = await compiling;
    const accepted = [];
    for (const reply of [...right, ...wrong]) {
      // The stop token follows the grammar, and is no part of it.
      const text = reply.replace(/<\|(call|return)\|>$/, "");
      if (await xgrammar.Testings.isGrammarAcceptString(grammar, text)) accepted.push(reply);
    }
    expect(accepted).toEqual(right);
  }

  describe("holds Harmony", () => {
    const [weather, time, thought] = [callTo("weather", OSLO), callTo("time", "{}"), analysis("<")];
    const allowed = (mode) => ({ type: "allowed_tools", mode, tools: [TIME] });

    it.each([
      {
        to: "a required call",
        request: { tools, tool_choice: "required" },
        right: [weather, time, thought + weather],
        wrong: [final("No."), thought, thought + final("No."), callTo("weather", "{}")],
      },
      {
        to: "a named call",
        request: { tools, tool_choice: TIME },
        right: [time, thought + time],
        wrong: [weather, callTo("time", OSLO), analysis("a") + final("b") + thought + time],
      },
      {
        to: "the allowed tools or an answer",
        request: { tools, tool_choice: allowed("auto") },
        right: [time, final("Hi\n🌞"), thought + final("Hi")],
        wrong: [weather, thought + weather],
      },
      {
        to: "no call",
        request: { tools, tool_choice: "none" },
        right: [final("Hi"), thought + final("Hi")],
        wrong: [time, thought + time],
      },
      {
        to: "a JSON object",
        request: { text: { format: { type: "json_object" } } },
        right: [final("{}"), thought + final('{"a": [1, {"b": null}]}')],
        wrong: [final("[]"), final("Sure! {}")],
      },
      {
        to: "a schema or a call",
        request: { tools, text: formatOf(CITY) },
        right: [final(OSLO), `<|channel|>final <|constrain|>json<|message|>${OSLO}`, weather],
        wrong: [final("{}"), final('{"city": 1}'), final(`${OSLO} Bye`)],
      },
      {
        to: "a recursive schema",
        request: { tools, text: formatOf(TREE) },
        right: [final('{"kids": [{"kids": []}]}')],
        wrong: [final('{"kids": [{}]}')],
      },
    ])("to $to", async ({ request, ...replies }) => {
      const { callsign, engine } = await startWithTokens([final("{}")]);
      await callsign.attempt({ input: "Hi", ...request });
      const tag = engine.generations[0].constraint;
      await expectToSort(xgrammar.Grammar.fromStructuralTag(tag), replies);
    });
  });

  describe.each([
    ["as a structural tag", (each) => xgrammar.Grammar.fromStructuralTag(toStructuralTag(each))],
    // It reads GBNF too, as long as no marker goes by its id.
    ["as GBNF", (each) => xgrammar.Grammar.fromEBNF(toGbnf(each))],
  ])("holds a chat template's model, %s,", (_, compile) => {
    const hermes = (name, args) =>
      `<tool_call>\n{"name": "${name}", "arguments": ${args}}\n</tool_call>`;
    const coder = (name) =>
      `<tool_call>\n<function=${name}>\n<parameter=city>\n<Oslo\n</parameter>\n</function>\n</tool_call>`;
    const [weather, time] = [hermes("weather", OSLO), hermes("time", "{}")];
    const thought = "<think>\na < b, </th <</think>\n\n";

    it.each([
      {
        to: "Hermes calls",
        right: [weather, `${weather}\n${time}`, thought + time],
        wrong: ["", "No.", thought, hermes("other", "{}"), `${thought}No.${thought}${time}`],
      },
      {
        to: "one Hermes call",
        demand: { allowsSeveralCalls: false },
        right: [weather],
        wrong: [`${weather}\n${time}`, hermes("weather", "{}")],
      },
      {
        to: "a call after reasoning that the prompt has opened",
        isOpen: true,
        right: [`Hm.\n</think>\n\n${time}`],
        wrong: [time, "Hm.</think>\n\nNo."],
      },
      {
        to: "a schema or a call",
        demand: { answer: CITY },
        right: [OSLO, thought + OSLO, time],
        wrong: ["{}", `${thought}No.`],
      },
      {
        to: "Qwen3-Coder calls",
        format: "qwen3_coder",
        right: [coder("weather"), `${coder("weather")}\n${coder("time")}`],
        wrong: [coder("other"), `${coder("time")} Done.`],
      },
      {
        to: "a Llama call",
        format: "llama3_json",
        template: "",
        right: [`{"name": "weather", "parameters": ${OSLO}}`],
        wrong: [OSLO, `${thought}{"name": "time", "parameters": {}}`],
      },
      {
        to: "a Mistral call in a list",
        format: "mistral",
        template: "",
        right: [`[TOOL_CALLS][{"name": "weather", "arguments": ${OSLO}}]`],
        wrong: [`[TOOL_CALLS]weather[ARGS]${OSLO}`],
      },
      {
        to: "a Mistral call with [ARGS]",
        format: "mistral",
        template: "[ARGS]",
        right: [`[TOOL_CALLS]weather[ARGS]${OSLO}`],
        wrong: ["[TOOL_CALLS]weather[ARGS]{}"],
      },
    ])(
      "to $to",
      async ({ demand, format = "hermes", template = "</think>", isOpen, ...replies }) => {
        const constraint = constraintFor(
          { tools, answer: undefined, allowsSeveralCalls: true, ...demand },
          {
            tags: new Tags({ markers: new Map() }, template),
            reasoning: { opener: "<think>", closer: "</think>", isOpen },
            family: familyNamed(format),
          },
        );
        await expectToSort(compile(constraint), replies);
      },
    );

    it.each(FAMILIES)("to a call of the family $name", async (family) => {
      const reasoning = family.reasoning ?? { opener: "<think>", closer: "</think>" };
      const constraint = constraintFor(
        { tools: [LOOK], answer: undefined, allowsSeveralCalls: true },
        {
          tags: new Tags({ markers: new Map() }, `[ARGS]${reasoning.closer}`),
          reasoning: { ...reasoning, isOpen: false },
          family,
        },
      );
      const callOf = (name) => forcedCall(family.name, name, { q: "pears" });
      const gap = reasoning.closer.startsWith("</") ? "\n\n" : "";
      const thoughts = reasoningOf(family.name, "a < b") + gap;

      await expectToSort(compile(constraint), {
        right: [callOf("look"), thoughts + callOf("look")],
        wrong: [
          "No.",
          `${thoughts}No.`,
          callOf("other"),
          callOf("looks"),
          `${callOf("look")}Done.`,
        ],
      });
    });
  });

  const [NUMBER, NULL] = [{ type: "number" }, { type: "null" }];
  it.each([
    [
      object({ a: NUMBER, b: NUMBER }),
      ["{}", '{"b":1}', '{"a":1, "b":2}'],
      ['{,"b":1}', '{"c":1}'],
    ],
    [object({ a: NUMBER, b: NULL }, { required: ["b"] }), ['{"b":null}'], ["{}", '{"a":1}']],
    [object({ a: false, b: NUMBER }), ['{"b":1}'], ['{"a":1}']],
    [{ type: "object", additionalProperties: NUMBER }, ['{"x":1,"y":2}'], ['{"x":"1"}']],
    [object({}, { patternProperties: { x: {} }, additionalProperties: false }), ['{"x":1}'], ["1"]],
    [{ items: NUMBER, minItems: 2, maxItems: 3 }, ["[1,2]", "[1,2,3]"], ["[1]", "[1,2,3,4]"]],
    [{ prefixItems: [NULL], items: NUMBER }, ["[null]", "[null,1,2]"], ["[1]", "[null,null]"]],
    [{ prefixItems: [], items: NUMBER }, ["[]", "[1]"], ["[null]"]],
    [{ type: "string", maxLength: 2 }, ['""', '"é\\n"'], ['"abc"', '"\n"']],
    [{ type: ["integer", "null"], minimum: 0 }, ["0", "12", "null"], ["-1", "01", "1.5"]],
    [{ anyOf: [NULL, { items: { $ref: "#" } }] }, ["[[null],[]]"], ["[[1]]"]],
  ])("finds that our GBNF for %j means what the schema does", async (schema, right, wrong) => {
    const grammar = toGbnf({ choices: [{ begin: [], schema, end: [] }] });
    await expectToSort(xgrammar.Grammar.fromEBNF(grammar), { right, wrong });
  });
});
