import type { CountRepair } from "../../turn/repairs.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { ChatMessage, ChatPart, InputMessage } from "./chat-message.ts";

const ACKNOWLEDGEMENT = "I have the results.";
const CONTINUE_PROMPT = "Continue.";

/**
 * Reorders, merges and inserts messages so that the engine's template accepts their roles. Leading
 * system messages are always merged, because many templates allow only one, at the start.
 */
export function applyRoleRules(
  messages: ChatMessage[],
  profile: FormatQuirks,
  repaired: CountRepair,
): ChatMessage[] {
  const system: string[] = [];
  const fitted: ChatMessage[] = [];

  function addUser(content: InputMessage["content"]): void {
    const last = fitted.at(-1);
    if (last?.role === "user" && profile.merge_user_messages) {
      last.content = join(last.content, content);
      return;
    }
    if (last?.role === "tool" && profile.assistant_after_tool) {
      repaired("assistant_inserted");
      fitted.push({ role: "assistant", content: ACKNOWLEDGEMENT });
    }
    fitted.push({ role: "user", content });
  }

  for (const message of messages) {
    if (message.role === "assistant" || message.role === "tool") fitted.push(message);
    // No engine takes an image in a system message.
    else if (message.role === "user" || typeof message.content !== "string")
      addUser(message.content);
    else if (fitted.length === 0 || profile.late_system === "hoist") system.push(message.content);
    else if (profile.late_system === "keep") fitted.push(message);
    else addUser(message.content);
  }

  // When a stream breaks, Codex retries with the partial assistant message at the end.
  if (fitted.at(-1)?.role === "assistant" && profile.user_after_assistant) {
    repaired("user_inserted");
    addUser(CONTINUE_PROMPT);
  }
  return system.length > 0 ? [{ role: "system", content: system.join("\n\n") }, ...fitted] : fitted;
}

function join(first: InputMessage["content"], second: InputMessage["content"]) {
  if (typeof first === "string" && typeof second === "string") return `${first}\n\n${second}`;

  // The list belongs to this request. Appending in place avoids quadratic time over many merges.
  const parts = partsOf(first);
  for (const part of partsOf(second)) parts.push(part);
  return parts;
}

function partsOf(content: InputMessage["content"]): ChatPart[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}
