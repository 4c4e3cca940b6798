import { describe, expect, it } from "vitest";
import { tool, WEATHER } from "../../support/items.ts";
import {
  completedCalls,
  outline,
  plainIds,
  startSmallModel,
} from "../../support/tokens/small-model.ts";
import { SPELLINGS, templateFor } from "../../support/tokens/small-model-templates.ts";

const tools = [WEATHER, tool("now")];
const callIn = (format) => SPELLINGS[format].write([["now", {}]]);

describe("the call format", () => {
  it.each([
    ["Qwen/Qwen3-8B", undefined, undefined, "hermes"],
    ["qwen3_8b", undefined, undefined, "hermes"],
    ["NousResearch/Hermes-3-Llama-3.1-8B", undefined, undefined, "hermes"],
    ["Qwen/Qwen3-Coder-30B-A3B-Instruct", undefined, undefined, "qwen3_coder"],
    ["Qwen3.5-4B", undefined, undefined, "qwen3_coder"],
    ["meta-llama/Llama-3.3-70B-Instruct", undefined, undefined, "llama3_json"],
    ["mistralai/Devstral-Small-2507", undefined, undefined, "mistral_args"],
    ["qwen", "qwen3_coder", undefined, "qwen3_coder"],
    ["llama-3-tuned", "hermes", undefined, "hermes"],
    ["Qwen/Qwen3-8B", "hermes", "mistral", "mistral_list"],
    ["small", undefined, "llama3_json", "llama3_json"],
  ])(
    "of %s, with the template %s and tool_parser %s, is %s",
    async (name, shown, parser, format) => {
      const { hear } = await startSmallModel([], {
        template: templateFor(shown),
        model: { name },
        upstream: { tool_parser: parser },
      });
      expect(outline(await hear(callIn(format), { tools }))).toEqual(["now({})"]);
    },
  );

  it("follows the client's name for the model only if the engine's tells nothing", async () => {
    const template = templateFor(undefined);
    const request = { tools, model: "qwen3-coder" };
    const named = await startSmallModel([], { template, model: { name: "Devstral" } });
    const nameless = await startSmallModel([], { template });

    expect(outline(await named.hear(callIn("mistral_args"), request))).toEqual(["now({})"]);
    expect(outline(await nameless.hear(callIn("qwen3_coder"), request))).toEqual(["now({})"]);
  });

  it.each([
    ["is not known", templateFor(undefined), "Set 'tool_parser'"],
    ["has no place in the template", "{{ messages[0].content }}", "Set its 'chat_template'"],
  ])("refuses tools, but no other request, when it %s", async (_, template, advice) => {
    const { callsign } = await startSmallModel(["Yes."], { template });
    const { status, error } = await callsign.attempt({ input: "Hi", tools });

    expect([status, error.param]).toEqual([400, "tools"]);
    expect(error.message).toContain(advice);
    expect(outline(await callsign.create({ input: "Hi" }))).toEqual(["say: Yes."]);
  });
});

/** The tags in the last structural tag that a reply may choose from, less its reasoning. */
function choicesOf(engine) {
  const found = new Map();
  JSON.parse(engine.last.constraint, (_, node) => {
    if (node?.type === "tag" && !node.end.includes("think")) found.set(node.begin, node);
    return node;
  });
  return [...found.values()];
}

describe("tool_choice", () => {
  const NAMED = { tools, tool_choice: { type: "function", name: "now" } };

  it.each(Object.keys(SPELLINGS))("forces a call that %s can read", async (format) => {
    const { hear, engine } = await startSmallModel([], { format });
    function obey() {
      const [{ begin, content, end }] = choicesOf(engine);
      // A grammar of text lets the model spell the tags out.
      return plainIds(begin + (content.json_schema ? "{}" : "</function>\n") + end);
    }

    expect(outline(await hear({ says: obey }, NAMED))).toEqual(["now({})"]);
    expect(choicesOf(engine)).toHaveLength(1);
  });

  it.each([
    [{ tool_choice: "required" }, true],
    [{ tool_choice: "required", parallel_tool_calls: false }, false],
  ])("%j offers every tool with its schema", async (request, repeats) => {
    const { hear, engine } = await startSmallModel();
    await hear(callIn("hermes"), { tools, ...request });

    const schemas = choicesOf(engine).map(({ content }) => content.json_schema);
    expect(schemas).toEqual(tools.map(({ parameters }) => parameters));
    expect(engine.last.constraint.includes("tags_with_separator")).toBe(repeats);
  });

  it.each(["auto", "none"])("%s leaves the model free", async (tool_choice) => {
    const { hear, engine } = await startSmallModel();
    expect(outline(await hear("Yes.", { tools, tool_choice }))).toEqual(["say: Yes."]);
    expect(engine.last.constraint).toBeUndefined();
  });

  it.each([
    [{ tool_choice: "required" }, "No."],
    [{ tool_choice: "none" }, callIn("hermes")],
    [{ tool_choice: { type: "function", name: "get_weather" } }, callIn("hermes")],
  ])("%j fails a reply that ignores it", async (request, says) => {
    const { callsign } = await startSmallModel([says]);
    const reply = await callsign.attempt({ input: "Hi", tools, stream: true, ...request });

    expect(reply.response.error.code).toBe("tool_choice_violated");
    expect(completedCalls(reply.response)).toEqual([]);
  });

  it.each([
    ["may open", "", /^root ::= \(<\[260\]> !<\[261\]>\* <\[261\]> "\\n\\n"\)\? choice/],
    ["has open", "<think>", /^root ::= \( !<\[261\]>\* <\[261\]> "\\n\\n"\) choice/],
    ["has closed", "<think></think>", /^root ::= choice/],
  ])("leaves the reasoning free that the prompt %s", async (_, ending, root) => {
    const template = templateFor("hermes", ending);
    const { hear, engine } = await startSmallModel([], {
      template,
      protocol: "llamacpp-completion",
    });
    await hear(callIn("hermes"), NAMED);
    expect(engine.last.constraint).toMatch(root);
  });
});

describe("text.format", () => {
  const schema = { type: "object", properties: { a: { type: "string" } }, required: ["a"] };
  const text = { format: { type: "json_schema", name: "answer", schema } };

  it("constrains the answer that follows the reasoning", async () => {
    const { hear, engine } = await startSmallModel();
    const response = await hear('<think>Hm.</think>\n\n{"a": "b"}', { text });

    expect(outline(response)).toEqual(["think: Hm.", 'say: {"a": "b"}']);
    expect(choicesOf(engine).map(({ content }) => content.json_schema)).toEqual([schema]);
  });

  it.each(Object.keys(SPELLINGS))("leaves a %s model a call or an answer", async (format) => {
    const { hear, engine } = await startSmallModel([], { format });
    const answer = '{"a": "<tool_call> <function=now> [TOOL_CALLS] <|python_tag|>"}';

    expect(outline(await hear(callIn(format), { text, tools }))).toEqual(["now({})"]);
    expect(choicesOf(engine)).toHaveLength(3);
    expect(outline(await hear(plainIds(answer), { text, tools }))).toEqual([`say: ${answer}`]);
  });

  it.each(["Sure!", '{"a": 1}'])("fails the answer %s", async (says) => {
    const { hear } = await startSmallModel();
    expect((await hear(says, { text })).error.message).toContain("simplify 'text.format'");
  });
});
