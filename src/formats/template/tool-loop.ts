import type { JsonObject } from "../../base/json.ts";
import { PROBE_QUESTION, REASONING_FIELDS, TAG, type TemplateProbe } from "./probe.ts";

/** How a template shows a tool loop. */
export interface ToolLoopTraits {
  /** The part of a loop that the template leaves out. */
  omitted: "tools" | "past calls" | "the results of calls" | undefined;
  /** The tags that stand before a past call's arguments, and not before an answer. */
  callTags: string[];
  /** The template joins past arguments to other text, so it needs them as JSON text. */
  takesArgumentsAsText: boolean;
  /** The field of an assistant message in which the template looks for its reasoning. */
  reasoningField: string | undefined;
  /** The template shows a loop's reasoning only until a user message follows the results. */
  dropsReasoningAtUser: boolean;
}

const ARGUMENT = "ProbeArgument";
const RESULT = "ProbeResult";
const NAME = "probe_called";
const OFFERED = "probe_offered";
/** Mistral's templates accept only ids of nine characters. */
const ID = "ProbeCall";

const parameters = {
  type: "object",
  properties: { key: { type: "string", description: "A key" } },
  required: ["key"],
};
const TOOLS = [NAME, OFFERED].map((name) => ({
  type: "function",
  function: { name, description: "A tool", parameters },
}));

/** Renders a made-up tool loop, and looks for each of its parts in the prompt. */
export function findToolLoopTraits(probe: TemplateProbe): ToolLoopTraits {
  const asObject = { key: ARGUMENT };
  const asText = JSON.stringify(asObject);
  const withObject = probe(toolLoop(asObject));
  const withText = probe(toolLoop(asText));
  const takesArgumentsAsText = !withObject?.includes(ARGUMENT) && !!withText?.includes(ARGUMENT);
  const prompt = takesArgumentsAsText ? withText : withObject;
  const reasoningField = findReasoningField(prompt);
  const followed = probe(toolLoop(takesArgumentsAsText ? asText : asObject, [PROBE_QUESTION]));

  return {
    omitted: findOmitted(prompt),
    callTags: findCallTags(prompt, probe),
    takesArgumentsAsText,
    reasoningField,
    dropsReasoningAtUser: reasoningField !== undefined && !findReasoningField(followed),
  };
}

function findReasoningField(prompt: string | undefined): string | undefined {
  return REASONING_FIELDS.find((field) => prompt?.includes(reasoningIn(field)));
}

function findOmitted(prompt: string | undefined): ToolLoopTraits["omitted"] {
  // A template that fails here, or shows no messages, gives no sign of what it does with a request.
  if (!prompt?.includes(PROBE_QUESTION.content)) return undefined;

  if (!prompt.includes(OFFERED)) return "tools";
  if (!prompt.includes(ARGUMENT)) return "past calls";
  return prompt.includes(RESULT) ? undefined : "the results of calls";
}

function findCallTags(prompt: string | undefined, probe: TemplateProbe): string[] {
  const messages = [PROBE_QUESTION, { role: "assistant", content: ARGUMENT }];
  const usual = tagsOfTurn(probe({ messages, tools: TOOLS }));
  return tagsOfTurn(prompt).filter((tag) => !usual.includes(tag) && !/think/i.test(tag));
}

/** Returns the tags between the question and the text or the arguments of the model's turn. */
function tagsOfTurn(prompt = ""): string[] {
  const start = prompt.indexOf(PROBE_QUESTION.content);
  const end = prompt.indexOf(ARGUMENT, start);
  return (end !== -1 && prompt.slice(start, end).match(new RegExp(TAG, "g"))) || [];
}

const reasoningIn = (field: string) => `Probe:${field}:`;

function toolLoop(args: unknown, after: JsonObject[] = []): JsonObject {
  const call = { id: ID, type: "function", function: { name: NAME, arguments: args } };
  const reasoning = Object.fromEntries(REASONING_FIELDS.map((each) => [each, reasoningIn(each)]));
  return {
    tools: TOOLS,
    messages: [
      PROBE_QUESTION,
      { role: "assistant", content: "", tool_calls: [call], ...reasoning },
      { role: "tool", tool_call_id: ID, content: RESULT },
      ...after,
    ],
    add_generation_prompt: true,
    enable_thinking: true,
    thinking: true,
  };
}
