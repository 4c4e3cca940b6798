import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { describe, expect, it } from "vitest";
import { isFaithful } from "../bench/calls/fidelity.ts";
import { isRight, outcomeOf } from "../bench/calls/score.ts";
import { runProgram } from "../e2e/support/run-program.ts";
import { temporaryFolder } from "./support/callsign.ts";
import { callsReply, textReply } from "./support/chat-frames.ts";
import { raw, startEngine, status, toSse } from "./support/engine.ts";

const look = (values, name = "look") => ({
  name,
  arguments: typeof values === "string" ? values : JSON.stringify(values),
});
const reply = (fields) => ({ calls: [], text: "", reasoning: "", ...fields });

describe("the score of a reply", () => {
  const properties = { q: { type: "string" }, n: { type: "integer" }, in: { type: "object" } };
  const tools = [{ name: "look", parameters: { type: "object", properties, required: ["q"] } }];
  const pears = {
    name: "look",
    arguments: { q: ["ripe pears"], n: [3, ""], in: [{ aisle: [1, 2] }, ""] },
  };
  const anyFruit = { name: "look", arguments: { q: ["figs", "ripe pears"] } };
  const q = "ripe pears";

  it.each([
    ["the expected call", [look({ q, n: 3 })], "can_run", true],
    ["other case and punctuation", [look({ q: "Ripe-Pears" })], "can_run", true],
    ["a right nested value", [look({ q, in: { aisle: 2 } })], "can_run", true],
    ["a wrong nested value", [look({ q, in: { aisle: 3 } })], "can_run", false],
    ["a missing nested value", [look({ q, in: {} })], "can_run", false],
    ["a wrong value", [look({ q, n: 4 })], "can_run", false],
    ["an unknown field", [look({ q, constructor: 1 })], "can_run", false],
    ["a call too many", [look({ q }), look({ q })], "can_run", false],
    ["a wrong type", [look({ q, n: "3" })], "cannot_run", false],
    ["broken JSON", [look('{"q": "ripe pears",}')], "cannot_run", false],
    ["a tool that was not offered", [look({ q }), look({ q }, "Look")], "cannot_run", false],
    ["no call", [], "no_call", false],
  ])("tells whether %s can run and is right", (_, calls, outcome, right) => {
    const given = [{ tools, expected: [pears] }, reply({ calls })];
    expect([outcomeOf(...given), isRight(...given)]).toEqual([outcome, right]);
  });

  it("pairs parallel calls in any order, even if one fits two answers", () => {
    const calls = [look({ q }), look({ q: "figs" })];
    expect(isRight({ tools, expected: [anyFruit, pears] }, reply({ calls }))).toBe(true);
  });

  it("counts no call of a reply that failed", () => {
    const cut = reply({ calls: [look({ q })], failure: "max_output_tokens" });
    expect(outcomeOf({ tools }, cut)).toBe("failed");
  });

  it("counts only text as right for a prompt that needs no call", () => {
    const replies = [reply({ text: "I cannot." }), reply({ calls: [look({ q })] })];
    expect(replies.map((each) => isRight({ tools, expected: [] }, each))).toEqual([true, false]);
  });
});

describe("a released call", () => {
  const hermes = (json) => `<tool_call>\n{"name": "look", "arguments": ${json}}\n</tool_call>`;
  const judge = (text, values) => isFaithful(look(values), [reply({ text })], ["look", "buy"]);

  it.each([
    ["a trailing comma", hermes('{"q": "a",}'), { q: "a" }],
    ["a repeated key, which is kept", hermes('{"q": "a", "q": "b"}'), '{"q": "a", "q": "b"}'],
    ["a raw newline", hermes('{"q": "a\nb"}'), { q: "a\nb" }],
    ["double encoding", hermes('"{\\"q\\": \\"a\\"}"'), { q: "a" }],
    ["quoted scalars", hermes('{"n": "3.0", "all": "True"}'), { n: 3, all: true }],
    ["a number for a string", hermes('{"q": 3}'), { q: "3" }],
    ["a scalar for a list", hermes('{"q": "a"}'), { q: ["a"] }],
    ["a null field", hermes('{"n": null, "q": "a"}'), { q: "a" }],
    ["a second call", `${hermes('{"q": "a",}')}<tool_call>{"name": "buy"}`, { q: "a" }],
    ["Python", "[Look(q='a', in={'n': 1})]", { q: "a", in: { n: 1 } }],
    ["XML", "<function=look>\n<parameter=q>\na b\n</parameter>\n</function>", { q: "a b" }],
  ])("is faithful to text with %s", (_, text, values) => {
    expect(judge(text, values)).toBe(true);
  });

  it.each([
    ["changes a number", '{"n": 3.5}', { n: 3 }],
    ["drops a sign", '{"n": -3}', { n: 3 }],
    ["drops a unit", '{"n": "3 kg"}', { n: 3 }],
    ["drops a percent sign", '{"n": "3%"}', { n: 3 }],
    ["shortens a string", '{"q": "a b"}', { q: "a" }],
    ["splits a string", '{"q": "a, b"}', { q: ["a", "b"] }],
    ["drops a field", '{"q": "a", "n": 3}', { q: "a" }],
    ["drops a field that is spelt like markup", '{"q": "a", "name": "json"}', { q: "a" }],
    ["drops a field beside the arguments", '{"q":"a"}, "n": 3', { q: "a" }],
    ["drops an item", '{"q": ["a", "b"]}', { q: "a" }],
    ["invents a field", '{"q": "a"}', { q: "a", n: 3 }],
    ["swaps values", '{"q": "a", "r": "b"}', { q: "b", r: "a" }],
    ["moves a field out of its object", '{"in": {"q": "a", "n": 3}}', { in: { q: "a" }, n: 3 }],
    ["guesses a boolean", '{"all": "yes"}', { all: true }],
    ["drops all arguments", '{"q": "a"}', {}],
  ])("is unfaithful if it %s", (_, json, values) => {
    expect(judge(hermes(json), values)).toBe(false);
  });

  it("is unfaithful if the model named another tool", () => {
    const calls = [look({ q: "a" }, "look_up")];
    expect(isFaithful(look({ q: "a" }), [reply({ calls })], ["look"])).toBe(false);
  });
});

describe("npm run bench:calls", () => {
  /** Writes a wheel in BFCL's layout. Each category has one prompt, which is the category's name. */
  function writeWheel() {
    const parameters = { type: "dict", properties: { n: { type: "float" } }, required: ["n"] };
    const line = (value) => strToU8(JSON.stringify(value));
    const files = ["simple_python", "multiple", "parallel", "irrelevance"].flatMap((id) => [
      [
        `bfcl_eval/data/BFCL_v4_${id}.json`,
        line({
          id,
          question: [[{ role: "user", content: id }]],
          function: [{ name: "shop.look", description: "Looks.", parameters }],
        }),
      ],
      [
        `bfcl_eval/data/possible_answer/BFCL_v4_${id}.json`,
        line({ id, ground_truth: [{ "shop.look": { n: [3] } }] }),
      ],
    ]);
    const wheel = join(temporaryFolder(), "bfcl.whl");
    writeFileSync(wheel, zipSync(Object.fromEntries(files)));
    return wheel;
  }

  function bench(engine, ...flags) {
    const args = ["--url", engine.url, "--model", "m", "--bfcl", writeWheel(), ...flags];
    const env = { ENGINE_KEY: "sk-engine" };
    return runProgram(process.execPath, ["--import", "tsx", "bench/calls.ts", ...args], { env });
  }

  it("compares an engine's own replies with Callsign's, and asks it nothing twice", async () => {
    const leaked = '<tool_call>{"name": "shop_look", "arguments": {"n": "3"}}</tool_call>';
    const firstReplies = {
      simple_python: callsReply(["shop_look", { n: 3 }]),
      multiple: textReply(leaked),
      parallel: callsReply(["shop_look", {}]),
      irrelevance: textReply("No tool fits."),
    };
    const engine = await startEngine((response, { messages }) => {
      const isFirst = messages.length === 1;
      const frames = isFirst
        ? firstReplies[messages[0].content]
        : callsReply(["shop_look", { n: 4 }]);
      raw(toSse(frames))(response);
    });
    engine.list({ id: "m" });

    const { code, stdout, stderr } = await bench(engine, "--prompts", "3");

    expect(code, stderr).toBe(0);
    expect(stdout.split("\n")).toEqual(
      expect.arrayContaining([
        "| Calls that can run | 33.3% (1) | 100% (3) |",
        "| Right calls | 33.3% (1) | 66.7% (2) |",
        "| Wrong calls that mending caused | 0 |",
        "| Mended | 1 right, 0 wrong, 0 cannot run |",
        "| Released after asking again | 0 right, 1 wrong, 0 cannot run |",
        "| Extra output tokens | 25% (5) |",
        "| First reply shared with the straight request | 4 |",
      ]),
    );
    expect(stdout).toMatch(/repairs: .*call_recovered 1/);
    expect(engine.requests.map(({ headers }) => headers.authorization)).toEqual(
      Array(5).fill("Bearer sk-engine"),
    );
  });

  it("stops with the engine's words if it refuses the first prompt", async () => {
    const engine = await startEngine(status(401, { error: { message: "Wrong key" } }));
    const { code, stderr } = await bench(engine, "--prompts", "1");

    expect([code, stderr]).toEqual([2, expect.stringMatching(/first prompt got 401.*Wrong key/)]);
  });
});
