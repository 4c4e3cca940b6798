import type { ChatMessage } from "../../formats/messages/chat-message.ts";
import type { Usage } from "../../protocol/response.ts";

/**
 * Text has three to five characters per token, so a higher ratio than this suggests a truncated
 * prompt.
 */
const SUSPECT_CHARACTERS_PER_TOKEN = 7;

/** No engine's window is smaller, so a smaller count is no sign of a cut. */
const SMALLEST_WINDOW = 1000;

/**
 * Ollama cuts a prompt that is too long for its window, and answers as if it had not. Returns the
 * prompt's length in characters when the engine's count of its tokens is too small to be true.
 */
export function lengthIfCut(messages: ChatMessage[], tools: unknown, usage: Usage | undefined) {
  const tokens = usage?.input_tokens ?? 0;
  if (tokens < SMALLEST_WINDOW) return undefined;

  let characters = JSON.stringify(tools ?? "").length;
  for (const message of messages) {
    if (typeof message.content === "string") characters += message.content.length;
    if (message.role !== "assistant") continue;
    for (const call of message.tool_calls ?? []) characters += call.function.arguments.length;
  }
  return characters > tokens * SUSPECT_CHARACTERS_PER_TOKEN ? characters : undefined;
}
