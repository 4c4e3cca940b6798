import { reasoningText } from "../../protocol/items.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { AssistantMessage } from "./chat-message.ts";
import { thinkTagsOf } from "./think-tags.ts";

export interface Replay {
  /** Whether the turn's reasoning text goes back. */
  withText: boolean;
  profile: FormatQuirks;
  repaired: CountRepair;
}

/** Adds a turn's reasoning to its message, in the form in which the engine takes it back. */
export function withReasoning(
  message: AssistantMessage & { content: string | null },
  entries: Entry[],
  { withText, profile, repaired }: Replay,
): AssistantMessage {
  const { text, field = "reasoning_content", details, signature } = gather(entries);
  const form = profile.reasoning_field === "same" ? field : profile.reasoning_field;
  const plainField = form === "reasoning" ? form : "reasoning_content";

  // The details hold the text too, and are what the signature is over.
  if (details) return { ...message, reasoning_details: details };

  if (text === "" || !(withText || signature)) {
    if (profile.missing_reasoning === false || !message.tool_calls) return message;
    repaired("reasoning_filled");
    return { ...message, [plainField]: profile.missing_reasoning };
  }

  if (form === "parts") {
    const thought = { type: "thinking", thinking: [{ type: "text", text }], signature };
    const answer = message.content === null ? [] : [{ type: "text", text: message.content }];
    return { ...message, content: [thought, ...answer] };
  }
  if (form === "think_tags") {
    const { opener, closer } = thinkTagsOf(profile);
    return {
      ...message,
      content: `${opener}${text}${closer}\n\n${message.content ?? ""}`,
    };
  }
  return { ...message, [plainField]: text };
}

function gather(entries: Entry[]) {
  const found: { text: string; field?: string; details?: unknown; signature?: unknown } = {
    text: "",
  };

  for (const { item, native } of entries) {
    if (item.type !== "reasoning") continue;
    // The summary is never sent: from these engines it is only a copy of the content.
    found.text += reasoningText(item.content);
    found.field ??= native?.field;
    found.details ??= native?.opaque?.reasoning_details;
    found.signature ??= native?.opaque?.signature;
  }
  return found;
}
