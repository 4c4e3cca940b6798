// The items for a history that a client of Messages or Chat Completions sends back.

import { type ContentPart, isMedia, textIn } from "../../protocol/content.ts";
import { ApiError } from "../../protocol/errors.ts";
import { mintItemId } from "../../protocol/ids.ts";
import type { FunctionCall, Item, Message, Reasoning } from "../../protocol/items.ts";

export function replayedMessage(role: Message["role"], content: ContentPart[]): Message {
  return { type: "message", id: mintItemId("message"), role, content, status: "completed" };
}

export function replayedCall(call_id: string, name: string, text: string): FunctionCall {
  const type = "function_call";
  return { type, id: mintItemId(type), status: "completed", call_id, name, arguments: text };
}

/** The output is plain text, unless it has an image or a file. */
export function replayedOutput(call_id: string, parts: ContentPart[]): Item {
  const type = "function_call_output";
  const output = parts.some(isMedia) ? parts : textIn(parts);
  return { type, id: mintItemId(type), status: "completed", call_id, output };
}

/** The text is used only if there is no seal, or if the seal is another server's. */
export function replayedReasoning(text: string | undefined, seal: string | undefined): Reasoning {
  const content = text ? [{ type: "reasoning_text", text }] : undefined;
  const id = mintItemId("reasoning");
  return { type: "reasoning", id, summary: [], content, encrypted_content: seal };
}

/** The error for a call and a result that do not pair. `param` is the path of the one at fault. */
export function inconsistent(param: string, problem: string): ApiError {
  return new ApiError("inconsistentItems", `${param}: ${problem}`, { param });
}
