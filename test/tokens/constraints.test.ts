import { describe, expect, it } from "vitest";
import { callsOf, signaturesOf, textOf, tool, WEATHER } from "../support/items.ts";
import { analysis, callTo, final, preamble } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const tools = [WEATHER, tool("get_time")];
const TIME = { type: "function", name: "get_time" };
const allowed = (mode) => ({ type: "allowed_tools", mode, tools: [TIME] });

const UNIT = {
  type: "object",
  properties: { unit: { enum: ["c", "f"] } },
  required: ["unit"],
  additionalProperties: false,
};
const formatOf = (schema) => ({ format: { type: "json_schema", name: "answer", schema } });
const JSON_OBJECT = { format: { type: "json_object" } };

describe.each(["sglang-grpc", "sglang-generate", "vllm-completions", "llamacpp-completion"])(
  "the constraint that %s is sent",
  (protocol) => {
    async function constraintFor(request) {
      const { callsign, engine } = await startWithTokens([final("{}")], { protocol });
      await callsign.attempt({ input: "Hi", ...request });
      return engine.generations[0].constraint;
    }

    it.each([
      ["a required call", { tools, tool_choice: "required" }, ["get_weather", "get_time"]],
      ["a named call", { tools, tool_choice: TIME }, ["get_time"]],
      ["allowed tools, required", { tools, tool_choice: allowed("required") }, ["get_time"]],
      ["allowed tools, auto", { tools, tool_choice: allowed("auto") }, ["get_time", "final"]],
      ["no call", { tools, tool_choice: "none" }, ["final"]],
      ["a JSON object", { text: JSON_OBJECT }, ["final"]],
      ["a schema and tools", { tools, text: formatOf(UNIT) }, ["get_weather", "get_time", "final"]],
      ["a schema and no call", { tools, tool_choice: "none", text: formatOf(UNIT) }, ["final"]],
      ["a schema and a call", { tools, tool_choice: TIME, text: formatOf(UNIT) }, ["get_time"]],
    ])("leaves reasoning and the right choices for %s", async (_, request, choices) => {
      const constraint = await constraintFor(request);
      const found = new Set(constraint.match(/analysis|final|(?<=functions\.)\w+/g));

      expect([...found]).toEqual(["analysis", ...choices]);
      // A stop token inside a grammar crashes llama-server.
      expect(constraint).not.toMatch(/200002|200012|<\|return\|>|<\|call\|>/);
    });

    it("is none when the model may answer as it likes", async () => {
      expect(await constraintFor({ tools, text: { format: { type: "text" } } })).toBeUndefined();
    });
  },
);

describe("a structural tag", () => {
  const NOTHING = { type: "object", properties: {}, additionalProperties: false };

  it.each([
    ["a format", { text: formatOf(UNIT) }, UNIT],
    ["a JSON object", { text: JSON_OBJECT }, { type: "object" }],
    ["a function", { tools: [WEATHER], tool_choice: "required" }, WEATHER.parameters],
    ["a function without parameters", { tools: [TIME], tool_choice: TIME }, NOTHING],
  ])("holds the schema of %s", async (_, request, schema) => {
    const { callsign, engine } = await startWithTokens([final("{}")]);
    await callsign.attempt({ input: "Hi", ...request });
    expect(engine.generations[0].constraint).toContain(`"json_schema":${JSON.stringify(schema)}`);
  });

  it("names a custom tool as the model knows it", async () => {
    const { callsign, engine } = await startWithTokens([callTo("shell", '{"input":"ls"}')]);
    const shell = { type: "custom", name: "shell" };
    const asked = await callsign.create({
      input: "Hi",
      tools: [WEATHER, shell],
      tool_choice: shell,
    });

    expect([...new Set(engine.last.constraint.match(/functions\.\w+/g))]).toEqual([
      "functions.shell",
    ]);
    expect(asked.output).toMatchObject([{ type: "custom_tool_call", input: "ls" }]);
  });
});

describe("an engine that ignores its constraint", () => {
  const [weather, time] = [callTo("get_weather", "{}"), callTo("get_time", "{}")];
  const good = final('{"unit":"c"}');
  const choosing = (tool_choice) => ({ tools, tool_choice });

  describe.each([
    ["text for a required call", choosing("required"), final("No."), time],
    ["text for a named call", choosing(TIME), final("No."), time],
    ["another call than the named one", choosing(TIME), weather, time],
    ["a call that is not allowed", choosing(allowed("auto")), weather, time],
    ["text for a required, allowed call", choosing(allowed("required")), final("No."), time],
    ["a call where none may be", choosing("none"), weather, good],
    ["prose for JSON", { text: JSON_OBJECT }, final("Sure!"), good],
    ["an array for an object", { text: JSON_OBJECT }, final("[]"), good],
    ["nothing for JSON", { text: JSON_OBJECT }, final(""), good],
    ["a wrong value", { text: formatOf(UNIT) }, final('{"unit":"k"}'), good],
    ["a missing property", { tools, text: formatOf(UNIT) }, final("{}"), good],
  ])("and writes %s", (_, asked, wrong, right) => {
    const request = { input: "Hi", ...asked };
    const [code, param] = asked.text
      ? ["text_format_violated", "text.format"]
      : ["tool_choice_violated", "tool_choice"];

    // A format is asked for again, with a correction. A `tool_choice` gets one plain second try.
    const [repair, attempts] = asked.text ? ["asked_again", 3] : ["retried", 2];

    it("gets a second attempt", async () => {
      const { callsign } = await startWithTokens([wrong, right]);
      const response = await callsign.create(request);

      expect(response.output).toMatchObject([
        right === time ? { name: "get_time" } : { content: [{ text: '{"unit":"c"}' }] },
      ]);
      expect(await callsign.repairs()).toMatchObject({ [repair]: 1 });
    });

    it(`gets no more than ${attempts}`, async () => {
      const { callsign, engine } = await startWithTokens([wrong]);
      expect(await callsign.attempt(request)).toMatchObject({
        status: 502,
        error: { code, param },
      });
      expect(engine.generations).toHaveLength(attempts);
    });

    it("fails a stream that has begun, where the model is not asked again", async () => {
      const { callsign, engine } = await startWithTokens([analysis("Hm.") + wrong, right], {
        upstream: { mend_calls: false },
      });
      const { response, text } = await callsign.stream(request);

      expect(response.status).toBe("failed");
      expect(text).toContain(code);
      expect(signaturesOf(response)).toEqual([]);
      expect(engine.generations).toHaveLength(1);
    });
  });
});

describe("the check of a format", () => {
  it.each([
    ["a call", callTo("get_time", "{}"), "completed"],
    ["a preamble in prose", preamble("Well.") + final('{"unit":"c"}'), "completed"],
    ["a cut answer", { says: '<|channel|>final<|message|>{"un', finish: "length" }, "incomplete"],
  ])("has nothing against %s", async (_, script, status) => {
    const { callsign, engine } = await startWithTokens([script]);
    const response = await callsign.create({ input: "Hi", tools, text: formatOf(UNIT) });

    expect(response.status).toBe(status);
    expect(engine.generations).toHaveLength(1);
  });

  it("says where the answer is wrong, also in what a grammar cannot hold", async () => {
    const schema = { properties: { zip: { $ref: "#/$defs/zip" } }, $defs: { zip: { maximum: 9 } } };
    const { callsign } = await startWithTokens([final('{"zip":10}')]);
    const { error } = await callsign.attempt({ input: "Hi", text: formatOf(schema) });
    expect(error.message).toContain("#/zip");
  });

  it.each([
    ["a catastrophic pattern", { type: "string", pattern: "^(a+)+$" }],
    ["a pattern that is none", { type: "string", pattern: "(" }],
    ["a reference to nothing", { $ref: "#/$defs/missing" }],
    ["a reference to itself", { $ref: "#" }],
  ])("lets an answer pass that it cannot hold to %s", async (_, schema) => {
    const answer = `"${"a".repeat(60)}!"`;
    const { callsign } = await startWithTokens([final(answer)]);
    expect(textOf(await callsign.create({ input: "Hi", text: formatOf(schema) }))).toBe(answer);
  });
});

describe("the check of a strict call", () => {
  const strict = { type: "function", name: "f", parameters: UNIT, strict: true };
  const [wrong, right] = [callTo("f", '{"unit":"k"}'), callTo("f", '{"unit":"c"}')];
  const asking = (tool_choice, offered = strict) => ({
    input: "Hi",
    tools: [offered],
    tool_choice,
  });

  it.each(["required", { type: "function", name: "f" }])(
    "gives the choice %j a second attempt",
    async (choice) => {
      const { callsign } = await startWithTokens([wrong, right]);
      expect(signaturesOf(await callsign.create(asking(choice)))).toEqual(['f({"unit":"c"})']);
    },
  );

  it.each([
    [wrong, "#/unit"],
    [callTo("f", ""), "required field 'unit'"],
  ])("fails %s, and says why", async (says, reason) => {
    const { callsign } = await startWithTokens([analysis("Hm.") + says]);
    const { response } = await callsign.stream(asking("required"));

    expect(response.error.code).toBe("invalid_tool_call");
    expect(response.error.message).toContain(reason);
    expect(callsOf(response)).toEqual([]);
  });

  it("covers a call that was not forced", async () => {
    const { callsign } = await startWithTokens([wrong]);
    expect((await callsign.attempt(asking("auto"))).error.code).toBe("invalid_tool_call");
  });

  it("releases the call of a tool that is not strict", async () => {
    const { callsign } = await startWithTokens([wrong]);
    const request = asking("required", { ...strict, strict: false });
    expect(signaturesOf(await callsign.create(request))).toEqual(['f({"unit":"k"})']);
  });
});
