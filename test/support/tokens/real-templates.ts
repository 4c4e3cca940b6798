import { listCorpus, readCorpus } from "../corpus.ts";
import { call, output, user } from "../items.ts";
import { startSmallModel } from "./small-model.ts";

/** Its reasoning is a message of its own, so it cannot be loaded. */
export const MUSE = "glimmer_chat_template.jinja";
/** It shows past calls, but has no place for tools. */
export const DEEPSEEK_V3 = "deepseekv3.jinja";

export const listTemplates = () =>
  listCorpus("model-templates").filter((file) => file.includes(".jinja"));

/** The small model, with this template of the corpus and a token for each control token in it. */
export async function startRealTemplate(file, options = {}) {
  const template = readCorpus("model-templates", file);
  const markers = [...new Set(template.match(/<[|｜][^\s<>]+>|<\w+\|>|<\/?arg_(key|value)>/g))];
  const model = await startSmallModel([], { template, markers, ...options });

  /** The ids of a request's prompt. The reply is cut, so that the model is not asked again. */
  async function promptFor(request) {
    await model.hear({ says: "Yes", finish: "length" }, request);
    return model.engine.last.prompt;
  }
  return { ...model, promptFor };
}

/** Has the schemas that agents send and on which the JavaScript Jinja and Python's differ. */
const LOOK = {
  type: "object",
  properties: {
    Flag: { type: "boolean", default: true },
    count: { type: ["integer", "null"], default: null },
    list: { type: "array", items: { type: ["string", "number"] } },
    maybe: { anyOf: [{ type: "string" }, { type: "null" }] },
    options: { type: "object", additionalProperties: true },
    text: { type: "string", description: "What to <look> for" },
  },
  required: ["text"],
};

/** One round of a tool loop, with reasoning and two calls. */
export const LOOP = {
  tools: [
    { type: "function", name: "look", description: "Looks it up.", parameters: LOOK },
    { type: "function", name: "now", description: "", parameters: { properties: {} } },
  ],
  question: "Where are the pears?",
  reasoning: "I should look.",
  calls: [
    [
      "look",
      {
        Flag: true,
        count: 3,
        list: ["it's", 1.5],
        options: { deep: [false, null] },
        text: 'é "a" <b>[1], c: {d}',
      },
    ],
    ["now", {}],
  ],
  results: ["In the basket.", "Noon."],
};

/** The input that follows that round. */
export function inputAfterLoop({ question, reasoning, calls, results } = LOOP) {
  return [
    user(question),
    { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: reasoning }] },
    ...calls.map(([name, args], at) => call(`c${at}`, JSON.stringify(args), name)),
    ...results.map((result, at) => output(`c${at}`, result)),
  ];
}
