import type { CountRepair } from "../../turn/repairs.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { ChatMessage, ChatPart, InputMessage } from "./chat-message.ts";

const ACKNOWLEDGEMENT = "I have the results.";
const NUDGE = "Continue.";

/**
 * Fits messages to what the engine's template allows. Many templates take one system message, at
 * the start, so the leading ones are merged whatever the profile.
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

  // Codex retries a stream that broke off with the text that it had already received.
  if (fitted.at(-1)?.role === "assistant" && profile.user_after_assistant) {
    repaired("user_inserted");
    addUser(NUDGE);
  }
  return system.length > 0 ? [{ role: "system", content: system.join("\n\n") }, ...fitted] : fitted;
}

function join(first: InputMessage["content"], second: InputMessage["content"]) {
  if (typeof first === "string" && typeof second === "string") return `${first}\n\n${second}`;

  // The list is this request's own. Growing it in place keeps a long run of messages linear.
  const parts = partsOf(first);
  for (const part of partsOf(second)) parts.push(part);
  return parts;
}

function partsOf(content: InputMessage["content"]): ChatPart[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}
