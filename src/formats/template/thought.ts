import type { AssistantMessage } from "../messages/chat-message.ts";
import type { FormatQuirks } from "../quirks.ts";
import { MISTRAL_TAGS, type ThinkTags } from "./think-tags.ts";

/** How the reasoning at the start of a reply is set off. */
export interface Thought extends ThinkTags {
  /** The prompt has opened it already. */
  isOpen: boolean;
}

/** Undefined when the prompt has closed the reasoning, which is how templates turn it off. */
export function thoughtAfter(
  prompt: string,
  tags: ThinkTags,
  profile: FormatQuirks,
): Thought | undefined {
  const ending = prompt.trimEnd();
  if (ending.endsWith(tags.closer)) return undefined;

  const isOpened = ending.endsWith(tags.opener + (tags.label ?? ""));
  return { ...tags, isOpen: isOpened || profile.think_tags === "inside" };
}

/** Puts the reasoning of a past turn where templates look for it. */
export function withPastThought(given: AssistantMessage, tags: ThinkTags): AssistantMessage {
  const message = { ...given, ...splitThought(given.content, tags) };
  const { content, reasoning_content: thinking } = message;
  if (tags !== MISTRAL_TAGS || !thinking) return message;

  const answer = content ? [{ type: "text", text: content }] : [];
  return { ...message, content: [{ type: "thinking", thinking }, ...answer] };
}

/** Templates do this themselves, but cannot see the tags in a text that is shielded. */
function splitThought(content: AssistantMessage["content"], { opener, closer }: ThinkTags) {
  const text = typeof content === "string" ? content.trimStart() : "";
  const end = text.startsWith(opener) ? text.indexOf(closer) : -1;
  if (end === -1) return undefined;

  return {
    reasoning_content: text.slice(opener.length, end).trim(),
    content: text.slice(end + closer.length).replace(/^\s*\n/, ""),
  };
}
