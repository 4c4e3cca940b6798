import type { JsonObject } from "../../base/json.ts";
import { PROBE_QUESTION, REASONING_FIELDS, type TemplateProbe } from "./probe.ts";

/** How a template shows a tool loop. */
export interface ToolLoopTraits {
  /** The part of a loop that the template leaves out, such as "past calls". */
  omitted: string | undefined;
  /** The template joins past arguments to other text, so it needs them as JSON text. */
  takesArgumentsAsText: boolean;
  /** The field of an assistant message in which the template looks for its reasoning. */
  reasoningField: string | undefined;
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
  const withObject = probe(toolLoop({ key: ARGUMENT }));
  const withText = probe(toolLoop(JSON.stringify({ key: ARGUMENT })));
  const takesArgumentsAsText = !withObject?.includes(ARGUMENT) && !!withText?.includes(ARGUMENT);
  const prompt = takesArgumentsAsText ? withText : withObject;

  return {
    omitted: findOmitted(prompt),
    takesArgumentsAsText,
    reasoningField: REASONING_FIELDS.find((field) => prompt?.includes(reasoningIn(field))),
  };
}

function findOmitted(prompt: string | undefined): string | undefined {
  // A template that fails here, or shows no messages, gives no sign of what it does with a request.
  if (!prompt?.includes(PROBE_QUESTION.content)) return undefined;

  if (!prompt.includes(OFFERED)) return "tools";
  if (!prompt.includes(ARGUMENT)) return "past calls";
  return prompt.includes(RESULT) ? undefined : "the results of calls";
}

const reasoningIn = (field: string) => `Probe:${field}:`;

function toolLoop(args: unknown): JsonObject {
  const call = { id: ID, type: "function", function: { name: NAME, arguments: args } };
  const reasoning = Object.fromEntries(REASONING_FIELDS.map((each) => [each, reasoningIn(each)]));
  return {
    tools: TOOLS,
    messages: [
      PROBE_QUESTION,
      { role: "assistant", content: "", tool_calls: [call], ...reasoning },
      { role: "tool", tool_call_id: ID, content: RESULT },
    ],
    add_generation_prompt: true,
    enable_thinking: true,
    thinking: true,
  };
}
