import { quote } from "../../protocol/errors.ts";
import type { ModelFamily, ReasoningTags } from "../families/family.ts";
import { FAMILIES } from "../families/registry.ts";
import type { AssistantMessage } from "../messages/chat-message.ts";
import { thinkTagsOf } from "../messages/think-tags.ts";
import type { FormatQuirks } from "../quirks.ts";
import { PROBE_QUESTION, REASONING_FIELDS, TAG, type TemplateProbe } from "./probe.ts";

/** The reasoning that a reply may begin with. */
export interface ExpectedReasoning extends ReasoningTags {
  /** The prompt ends with the opener, so the reply begins inside the reasoning. */
  isOpen: boolean;
}

/** Matches a closing tag such as `</thought>` or `</seed:think>`, and captures its name. */
const NAMED_CLOSER = /<\/((?:\w+:)?(?:think|thinking|thought))>/;

const OPENING = new RegExp(String.raw`(${TAG})(?:(\w+)\n)?\s*$`);
const CLOSING = new RegExp(String.raw`^\s*(${TAG})\s*$`);

const REASONING = "ProbeReasoning";
const ANSWER = "ProbeAnswer";

/**
 * Finds a model's reasoning tags from its template. Throws if the template shows reasoning in a
 * form that the parser cannot read, because that reasoning would reach the client as the answer.
 */
export function findReasoningTags(
  profile: FormatQuirks,
  template: string,
  probe: TemplateProbe,
  ownFamilies: ModelFamily[],
): ReasoningTags | undefined {
  if (profile.think_tags === "off") return undefined;
  const tagsAmong = (families: ModelFamily[]) =>
    families.find(({ reasoning }) => reasoning && template.includes(reasoning.opener))?.reasoning;

  const own = tagsAmong(ownFamilies);
  if (own) return own;

  const configured = thinkTagsOf(profile);
  const isRenamed = profile.think_tag_name !== "think";
  if (isRenamed || Object.values(configured).some((tag) => template.includes(tag))) {
    return configured;
  }

  // A template without tools is of no family, but may still use the reasoning tags of one.
  const borrowed = tagsAmong(FAMILIES);
  if (borrowed) return borrowed;

  const name = NAMED_CLOSER.exec(template)?.[1];
  if (name) return { opener: `<${name}>`, closer: `</${name}>` };
  return tagsAroundReasoning(probe) ?? configured;
}

/**
 * Renders a made-up past reply, and returns the tags around its reasoning. Returns undefined if the
 * template does not show the reasoning.
 */
function tagsAroundReasoning(probe: TemplateProbe): ReasoningTags | undefined {
  const prompts = REASONING_FIELDS.map((field) =>
    probe({
      messages: [PROBE_QUESTION, { role: "assistant", content: ANSWER, [field]: REASONING }],
      enable_thinking: true,
    }),
  );
  const prompt = prompts.find((each) => each?.includes(REASONING));
  if (prompt === undefined) return undefined;

  const [before = "", between = ""] = prompt.split(new RegExp(`${REASONING}|${ANSWER}`));
  const [, opener, label] = OPENING.exec(before) ?? [];
  const closer = CLOSING.exec(between)?.[1];
  if (opener && closer) return { opener, closer, label };

  throw new Error(
    `the chat template ends reasoning with ${quote(between, 100)}, and Callsign reads only ` +
      "reasoning that stands between two tags. Set 'protocol' to chat, so that the engine " +
      "parses the replies, or 'format' to harmony if the model is gpt-oss.",
  );
}

/**
 * Returns the reasoning that may follow a prompt. Returns undefined if the prompt has already
 * closed the reasoning, which is how templates turn it off.
 */
export function reasoningAfter(
  prompt: string,
  tags: ReasoningTags,
  profile: Pick<FormatQuirks, "think_tags">,
): ExpectedReasoning | undefined {
  const ending = prompt.trimEnd();
  if (ending.endsWith(tags.closer)) return undefined;

  const isOpened = ending.endsWith(tags.opener + (tags.label ?? ""));
  return { ...tags, isOpen: isOpened || profile.think_tags === "inside" };
}

/** Puts the reasoning of a past turn where templates look for it. */
export function withPastReasoning(given: AssistantMessage, tags: ReasoningTags): AssistantMessage {
  const message = { ...given, ...splitReasoning(given.content, tags) };
  const { content, reasoning_content: thinking } = message;
  if (!tags.replaysAsPart || !thinking) return message;

  const answer = content ? [{ type: "text", text: content }] : [];
  return { ...message, content: [{ type: "thinking", thinking }, ...answer] };
}

/**
 * Moves tagged reasoning out of a message's content. Templates would do this themselves, but cannot
 * see the tags once the text is escaped.
 */
function splitReasoning(content: AssistantMessage["content"], { opener, closer }: ReasoningTags) {
  const text = typeof content === "string" ? content.trimStart() : "";
  const end = text.startsWith(opener) ? text.indexOf(closer) : -1;
  if (end === -1) return undefined;

  return {
    reasoning_content: text.slice(opener.length, end).trim(),
    content: text.slice(end + closer.length).replace(/^\s*\n/, ""),
  };
}
