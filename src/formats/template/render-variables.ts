import { JsonNesting, type JsonObject, parseJson } from "../../base/json.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { functionsOf } from "../constraints/constraint.ts";
import type { ModelFamily, ReasoningTags } from "../families/family.ts";
import type { AssistantMessage, ChatMessage } from "../messages/chat-message.ts";
import { describeFunction } from "../messages/describe-function.ts";
import { renderMessages } from "../messages/render-messages.ts";
import type { FormatQuirks } from "../quirks.ts";
import { type EffortTraits, effortVariables } from "./efforts.ts";
import { withPastReasoning } from "./reasoning-tags.ts";
import type { ToolLoopTraits } from "./tool-loop.ts";

/**
 * Limits the nesting of past arguments, which templates render recursively. Their stack would not
 * hold all that a raised `limits.json_depth` lets in.
 */
const MAX_ARGUMENT_DEPTH = 128;

/** The part of an upstream's configuration that applies to its model's chat template. */
export interface TemplateSettings {
  /** The upstream's name, for error messages. */
  name: string;
  profile: FormatQuirks;
  /** Extra request fields. Only `chat_template_kwargs` is read here. */
  body: JsonObject;
  /** `tool_parser` names the model's family, which is otherwise detected. */
  tokens: { tool_parser?: string };
}

/** What a model's template and family ask of the variables. */
export interface TemplateTraits extends ToolLoopTraits, EffortTraits {
  family: ModelFamily | undefined;
  reasoningTags: ReasoningTags | undefined;
  /** What stands between the generation prompt and an answer without reasoning. */
  answerOpening: string;
}

/** Returns the variables of a chat template, in the form in which Transformers passes them. */
export async function renderVariables(
  call: ModelCall,
  { profile, body }: TemplateSettings,
  traits: TemplateTraits,
  repaired: CountRepair,
): Promise<JsonObject> {
  const { family } = traits;
  const { reasoning, chat_template_kwargs, prefill } = call.request;
  const effort = reasoning?.effort;
  const quirks = { ...profile, ...family?.quirks };
  if (quirks.text_after_results === "auto" && traits.dropsReasoningAtUser) {
    quirks.text_after_results = "result";
  }
  const rendered = await renderMessages(call, quirks, repaired);
  // A template would end the prefill's message, so the codec adds that text after the template's.
  const messages = prefill ? rendered.slice(0, -1) : rendered;
  const turns = family?.takesOneCallPerMessage ? oneCallEach(messages) : messages;
  const tools = functionsOf(call).map((tool) => ({
    type: "function",
    function: { ...describeFunction(tool), description: tool.description ?? "" },
  }));

  return {
    ...Object(body.chat_template_kwargs),
    ...(effort && effortVariables(effort, traits, repaired)),
    ...chat_template_kwargs,
    messages: turns.map((message) => forTemplate(message, traits)),
    tools: tools.length > 0 ? tools : undefined,
    add_generation_prompt: true,
  };
}

function forTemplate(message: ChatMessage, traits: TemplateTraits): object {
  if (message.role !== "assistant") return message;

  const { reasoningTags, reasoningField = "reasoning_content", takesArgumentsAsText } = traits;
  const withReasoning = reasoningTags ? withPastReasoning(message, reasoningTags) : message;
  const tool_calls = message.tool_calls?.map(({ id, type, function: target }) => ({
    id,
    type,
    function: {
      name: target.name,
      arguments: takesArgumentsAsText ? target.arguments : parseArguments(target.arguments),
    },
  }));
  return {
    ...withReasoning,
    [reasoningField]: withReasoning.reasoning_content,
    content: withReasoning.content ?? "",
    tool_calls,
  };
}

function parseArguments(text: string): unknown {
  const isTooDeep = new JsonNesting().feed(text).deepest > MAX_ARGUMENT_DEPTH;
  return isTooDeep ? { json: text } : parseJson(text);
}

/** Turns a message with several calls into one for each, followed by its own result. */
function oneCallEach(messages: ChatMessage[]): ChatMessage[] {
  let waiting: AssistantMessage[] = [];

  return messages.flatMap((message): ChatMessage[] => {
    if (message.role === "tool") return [...waiting.splice(-1), message];
    if (message.role !== "assistant" || !message.tool_calls) return [message];

    waiting = message.tool_calls
      .map(
        (call, at): AssistantMessage => ({
          ...(at === 0 ? message : { role: "assistant", content: null }),
          tool_calls: [call],
        }),
      )
      .reverse();
    return [];
  });
}
